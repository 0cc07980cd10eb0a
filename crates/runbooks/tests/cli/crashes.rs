//! Crashes, full disks, clock jumps and hang-ups, on every way in. Each run makes two writes,
//! `plain` and then `gated`, and each write adds its name to the file `log`.

mod audit;
mod clock;
mod commits;
mod disk;
mod family;
mod fault;
mod in_flight;
mod mishaps;
// A library of its own, which `fault` builds. It is named here for rustfmt.
#[cfg(false)]
mod preload;
mod served;
mod trial;
mod upstream;

/// Makes a test of each case for each way in.
macro_rules! on_every_way {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use $crate::crashes::trial::{Trial, Way};

            #[test] fn run() { super::$case(&Trial::new(Way::Run)) }
            #[test] fn supervise() { super::$case(&Trial::new(Way::Supervise)) }
            #[test] fn runner() { super::$case(&Trial::new(Way::Runner)) }
        }
    )*};
}
use on_every_way;
