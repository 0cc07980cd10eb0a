//! A disk that is really full: a small tmpfs, in a mount namespace of its own.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::process::Stdio;

use super::audit::Audit;
use super::trial::{Trial, Way};
use crate::support::{MARK, Owned, RUN};

/// Puts a copy of the home on the disk, and holds the namespace until its input ends.
const MOUNT: &str = r#"exec unshare --map-user=1000 --map-group=1000 --keep-caps --mount sh -ec '
    cp -R "$RUNBOOKS_HOME" copy; mount -t tmpfs -o size=2m,mode=700 small "$RUNBOOKS_HOME"
    cp -R copy/. "$RUNBOOKS_HOME"; echo $$; exec cat'"#;

#[test]
fn run() {
    it_fills_during_a_write(Way::Run);
}

#[test]
fn supervise() {
    it_fills_during_a_write(Way::Supervise);
}

#[test]
fn runner() {
    it_fills_during_a_write(Way::Runner);
}

fn it_fills_during_a_write(way: Way) {
    let mut trial = Trial::new(way);
    let mut mount = trial.f.command("").within(MOUNT).into_command();
    let mut holder = Owned::spawn(mount.stdin(Stdio::piped()).stdout(Stdio::piped()));
    let (_input, output) = holder.pipes();
    let pid = BufReader::new(output).lines().next().expect("a tmpfs").unwrap();
    trial.wrapper = Some(format!(r#"exec nsenter -t {pid} -U -m -w --preserve-credentials "$@""#));

    let running = trial.start_and_hold("plain");
    let filler = format!("/proc/{pid}/root{}/filler", trial.f.home().display());
    let filled = io::copy(&mut io::repeat(1).take(4 << 20), &mut File::create(&filler).unwrap());
    assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
    trial.release("plain");
    let last = running.finish().exits(4).says("disk is full");
    let last = last.says("the result of `plain` could not be recorded: it exited with code 0");
    let run = last.json()["run"].as_str().unwrap().to_owned();
    trial.settle();
    trial.command(&format!("resume {run}")).output().exits(3).says("free space");
    trial.f.runbook(MARK);
    trial.command(RUN).output().exits(3).says("free space");
    assert!(!trial.f.ran());

    fs::remove_file(filler).unwrap();
    trial.recover(&Audit::after(&trial, &run, &last).is("in_doubt"));
}
