//! Where there are no namespaces, no Sandbox starts.

use crate::{Contained, Mechanism, Sandbox, Shortfall};

fn refusal() -> Shortfall {
    Shortfall::new("only Linux can build a Sandbox", "run it on Linux 5.14 or later")
}

pub(crate) fn start(_: &Sandbox<'_>) -> Result<(Contained, Mechanism), Shortfall> {
    Err(refusal())
}

pub fn self_test() -> Result<Mechanism, Shortfall> {
    Err(refusal())
}

pub(crate) fn serve_if_asked() {}

pub(crate) fn close_fork_server() {}

pub fn controllers() -> Result<Vec<&'static str>, Shortfall> {
    Err(refusal())
}

pub fn stand_in() -> Option<u32> {
    None
}
