//! Gives a block to bash, with the built binary as both `runbooks` and `cargo run`.

use std::fs;

use rustix::process::Signal;

use super::Block;
use crate::service::Request;
use crate::support::{Fixture, Invocation, Outcome, wait_for};

/// Where [`Block::serves`] expects `serve` to listen.
pub(super) const ANY_PORT: &str = "127.0.0.1:0";

const CARGO: &str = r#"[ "$1" = run ] || exit 127
while [ "$1" != -- ]; do shift; done
shift
exec runbooks "$@""#;

impl Block {
    /// Any command that fails ends it.
    pub(super) fn typed<'f>(&self, f: &'f Fixture) -> Invocation<'f> {
        self.typed_with(f, f.command(""))
    }

    /// With the variables that `invocation` has.
    pub(super) fn typed_with<'f>(&self, f: &Fixture, invocation: Invocation<'f>) -> Invocation<'f> {
        if !f.has("bin/runbooks") {
            f.stand_in("cargo", CARGO);
            f.stand_in("runbooks", concat!("exec '", env!("CARGO_BIN_EXE_runbooks"), "' \"$@\""));
        }
        // The last command takes the shell's place, so that it is what a test signals and ends.
        let mut script = format!("set -euo pipefail\n{}", self.text.replace("\\\n", "").trim_end());
        if let Some(last) = script.rfind('\n').map(|end| end + 1)
            && script[last..].starts_with("runbooks ")
            && !script[last..].contains("&&")
        {
            script.insert_str(last, "exec ");
        }
        invocation.with_stand_ins().within(&script)
    }

    #[track_caller]
    pub(super) fn succeeds(&self, f: &Fixture) -> Outcome {
        self.typed(f).output().exits(0)
    }

    /// It serves a site that names `text`, until it is told to stop.
    #[track_caller]
    pub(super) fn serves(&self, f: &Fixture, text: &str) {
        let mut node = self.typed(f).within(r#"exec "$@" >address"#).spawn();
        wait_for(&format!("{self} to print its address"), || f.read("address").contains('\n'));
        let front = Request::new(f.read("address").split('/').nth(2).unwrap(), "GET", "/").send();
        assert!(front.is(200).body.contains(text), "{self} does not serve {text:?}");
        node.signal(Signal::TERM);
        node.finish().exits(0);
    }
}

/// Something that the page takes for granted.
#[track_caller]
pub(super) fn prepare(f: &Fixture, script: &str) {
    f.command("").within(script).output().exits(0);
}

/// Enrols `name`, whose key is then where OpenSSH would have put it.
pub(super) fn sign_as(f: &Fixture, name: &str) {
    f.enrol(name);
    fs::create_dir(f.path(".ssh")).unwrap();
    fs::copy(f.path(&format!("{name}.key")), f.path(".ssh/id_ed25519")).unwrap();
}
