//! Hands libFuzzer's inputs to one target. `scripts/fuzz` builds and runs this.
#![no_main]

use std::sync::LazyLock;
use std::{env, fs, panic, process};

use runbooks_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set");
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names a target")
});

fn start() {
    // libFuzzer's hook would abort at the shell parser's panics, which the product catches.
    drop(panic::take_hook());
    let corpus = env::var("FUZZ_CORPUS").expect("FUZZ_CORPUS is set");
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(format!("{corpus}/seed-{number}"), seed).expect("the corpus can be written");
    }
}

libfuzzer_sys::fuzz_target!(init: start(), |input: &[u8]| {
    if panic::catch_unwind(|| (TARGET.check)(input)).is_err() {
        process::abort();
    }
});
