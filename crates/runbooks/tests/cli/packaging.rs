//! What comes with the binary: completions, the man page and the npm package.

use crate::support::{Fixture, Outcome, RUN};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[track_caller]
fn shell(f: &Fixture, script: &str) -> Outcome {
    f.command("").env("LANG", "C.UTF-8").within(script).output().exits(0)
}

/// Presses Tab in a real shell, which `start` leaves at a prompt that ends in `ready>`.
fn completes(start: &str) {
    let f = Fixture::new();
    for (typed, completed) in [
        ("runbooks superv", "runbooks supervise"),
        ("runbooks run --approval-t", "runbooks run --approval-timeout"),
        ("runbooks runner sto", "runbooks runner stop"),
        ("runbooks hook install --client gem", "runbooks hook install --client gemini"),
    ] {
        // What the shell then runs shows what was on its line.
        f.stand_in("runbooks", r#"echo "ran: runbooks $*.""#);
        let command = f.command("").with_stand_ins().env("TERM", "vt100");
        let mut terminal = command.within(start).on_terminal();
        terminal.expect("ready>").enter(&format!("{typed}\t"));
        terminal.expect(&format!("ran: {completed}."));
    }
}

#[test]
fn bash_completes_commands_flags_and_values() {
    completes(r#"{ "$@" completions bash; echo 'PS1=ready\>'; } >rc; exec bash --rcfile rc"#);
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes_commands_flags_and_values() {
    completes(
        r#""$@" completions zsh >_runbooks
        echo 'fpath+=~; autoload compinit; compinit -u; PS1=ready\>' >.zshrc; exec zsh -d"#,
    );
}

#[test]
#[ignore = "needs fish"]
fn fish_completes_commands_flags_and_values() {
    // An interactive fish would start indexing every man page, in the background.
    let script = r#""$@" completions fish >runbooks.fish && exec fish --no-config -c '
        source runbooks.fish
        for line in superv "run --approval-t" "runner sto" "hook install --client gem"
            complete --do-complete "runbooks $line" | cut -f1
        end'"#;
    assert_eq!(
        shell(&Fixture::new(), script).stdout,
        "supervise\n--approval-timeout\nstop\ngemini\n"
    );
}

#[test]
fn an_unknown_shell_is_refused_with_the_known_ones() {
    Fixture::new().cli("completions csh").exits(2).says("bash, elvish, fish, powershell, zsh");
}

#[test]
#[ignore = "needs groff"]
fn the_man_page_renders_with_no_warning() {
    let page =
        shell(&Fixture::new(), r#"set -o pipefail; "$@" man | groff -k -man -ww -Tutf8 -P-cbou"#);
    assert_eq!(page.stderr, "");
    let page = page.says("RUNBOOKS(1)").says("runbooks token create [OPTIONS]");
    page.says("--approval-timeout <DURATION>").says("--allow cli:find").never_says("--token <");
}

#[test]
#[ignore = "needs npm and jq"]
fn the_npm_package_runs_offline_with_its_terminal_signals_and_exit_codes() {
    let f = Fixture::wiping();
    // The script asks cargo about the crates, so it keeps the tests' own environment.
    let mut pack = std::process::Command::new(format!("{REPOSITORY}/scripts/package-npm"));
    let packed = pack.args(["--fast", env!("CARGO_BIN_EXE_runbooks")]).arg(f.path("")).output();
    let packed = packed.unwrap();
    assert!(packed.status.success(), "{}", String::from_utf8_lossy(&packed.stderr));

    let npx = "export npm_config_offline=true npm_config_update_notifier=false
        shift; exec npx --yes ./runbooks-*.tgz \"$@\"";
    let mut terminal = f.command(RUN).within(npx).on_terminal();
    terminal.expect("Type \"wipe\"").enter("no").finish().exits(4).says("\"denied\"");

    // npx unpacks it again each time, so the rest goes straight to what it installed.
    let installed = r#"shift; exec .npm/_npx/*/node_modules/.bin/runbooks "$@""#;
    let start = || f.command(RUN).within(installed).on_terminal();
    start().expect("Type \"wipe\"").ctrl_c().finish().exits(4).says("by a signal");
    start().expect("Type \"wipe\"").hang_up().finish().exits(4);
    assert!(f.has("victim"));
    start().expect("Type \"wipe\"").enter("wipe").finish().exits(0);
    assert!(!f.has("victim"));

    f.command("hook install --settings settings.json").within(installed).output().exits(0);
    assert!(f.read("settings.json").contains("node_modules/runbooks/bin/runbooks\""));
    let notices = shell(&f, "cat .npm/_npx/*/node_modules/runbooks/licenses/crates.txt");
    notices.says("\nclap v4").says("/NOTICE.TXT\n").says("Permission is hereby granted");

    // The same manifest, as if it had been packed on another machine.
    shell(
        &f,
        r#"mkdir package && jq '.cpu = ["other"]' .npm/_npx/*/node_modules/runbooks/package.json \
            >package/package.json && rm ./*.tgz && tar -czf runbooks-0.tgz package"#,
    );
    f.command(RUN).within(npx).output().exits(1).says("Unsupported platform for runbooks@");
}
