//! What a new user does first.

use super::{Block, Page};
use crate::support::{Fixture, Outcome};

/// Lines of a run's output that hold an id, a time, or something of the machine's.
const VARYING: &[&str] = &[
    "  run  ",
    "  gate  ",
    "  target  ",
    "  in  ",
    "  since  ",
    "  expires  ",
    "  ✓ ok (",
    "From another terminal: runbooks approve ",
];

pub(super) fn a_new_user_can_follow_the_readme([gated]: [Block; 1]) {
    let f = Fixture::new();

    let demo = f.path("demo").display().to_string();
    let mut terminal = gated.fill("/tmp/demo", &demo).typed(&f).on_terminal();
    terminal.expect("Type \"delete\"");
    assert!(f.has("demo/app.log.1") && f.has("demo/app.log.2"));
    let screen = terminal.enter("delete").finish().exits(0).stdout;
    assert!(!f.has("demo/app.log.1") && !f.has("demo/app.log.2"));
    shows_the_capture(&screen.replace(&demo, "/tmp/demo"));
}

/// The capture is an unbroken piece of what the run shows today.
fn shows_the_capture(screen: &str) {
    let steady = |text: &str| -> String {
        let line = |line: &str| {
            // What follows a carriage return is written over a spinner.
            let line = line.rsplit("\x1b[K").next().unwrap().trim_start_matches('\r');
            let start = VARYING.iter().find(|start| line.starts_with(**start));
            // `find` lists the files in any order.
            start.unwrap_or(&line).trim_end().replace("app.log.2", "app.log.1")
        };
        text.lines().map(line).collect::<Vec<_>>().join("\n")
    };
    let blocks = Page::read("README.md").blocks;
    let capture = blocks.iter().find(|block| block.text.contains("APPROVAL NEEDED")).unwrap();
    assert!(steady(screen).contains(&steady(&capture.text)), "{capture} is not in:\n{screen}");
}

pub(super) fn try_runner(f: &Fixture, block: &Block) -> Outcome {
    let mut terminal = block.typed(f).on_terminal();
    terminal.expect("Type \"post\"").enter("post").expect("Jira received");
    terminal.expect("# Release v1.1.0").finish().exits(0)
}

pub(super) fn completions_and_the_man_page_install([completions, man]: [Block; 2]) {
    let f = Fixture::new();
    completions.succeeds(&f);
    assert!(f.read(".local/share/bash-completion/completions/runbooks").contains("complete -F"));
    assert!(f.read(".config/fish/completions/runbooks.fish").contains("complete -c runbooks"));
    assert!(f.read(".zfunc/_runbooks").starts_with("#compdef runbooks"));
    man.succeeds(&f);
    assert!(f.read(".local/share/man/man1/runbooks.1").contains(".TH RUNBOOKS 1"));
}
