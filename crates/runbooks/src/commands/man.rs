//! `man`: one page for every command, from the same text as `--help`.

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::cli::Cli;
use crate::failure::Exit;
use crate::ui;

const ENVIRONMENT: &[(&str, &str)] = &[
    ("RUNBOOKS_HOME", "One folder for all the files below."),
    ("RUNBOOKS_DATABASE", "The default for --database."),
    ("RUNBOOKS_SERVER, RUNBOOKS_TOKEN", "The default for --server, and your token for it."),
    ("RUNBOOKS_SOCKET", "Where hook, step and mcp find the supervisor."),
    ("ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL", "How the Gateway reaches the model."),
    ("NO_COLOR", "Turns colour off."),
];

const FILES: &[(&str, &str)] = &[
    ("~/.config/runbooks/policy.yaml", "What runs may do. With no policy, nothing is allowed."),
    ("~/.config/runbooks/allowed_signers", "Whose signatures you trust, in OpenSSH's format."),
    ("~/.local/state/runbooks", "The journal, the cache of records and each run's folder."),
];

pub(super) fn man() -> Exit {
    let mut root = Cli::command().disable_help_subcommand(true).disable_help_flag(true);
    root.build();

    let mut page = Roff::new();
    let version = concat!("runbooks ", env!("CARGO_PKG_VERSION"));
    page.control("TH", ["RUNBOOKS", "1", "\"\"", version]);
    // A flag that is hyphenated or stretched cannot be searched for.
    page.control("nh", []).control("ad", ["l"]);
    page.control("SH", ["NAME"]).text([roman(format!("runbooks - {}", about(&root)))]);
    page.control("SH", ["SYNOPSIS"]).text([bold(usage(&root))]);
    page.control("SH", ["DESCRIPTION"]).text([roman("Every command also takes --help.")]);
    notes(&mut page, &root);
    page.control("SH", ["COMMANDS"]);

    let mut text = page.render();
    root.get_subcommands().for_each(|command| describe(&mut text, command));
    text.extend([list("ENVIRONMENT", ENVIRONMENT), list("FILES", FILES)]);
    // groff may print these as accents, which a shell would not understand.
    ui::print_raw(&text.replace('~', r"\(ti").replace('`', r"\(ga"));
    Exit::Success
}

fn describe(text: &mut String, command: &Command) {
    let (mut head, mut tail) = (Roff::new(), Roff::new());
    head.control("SS", command.get_bin_name()).text([roman(about(command))]);
    head.control("PP", []).text([bold(usage(command))]);
    notes(&mut tail, command);
    text.extend([head.render(), options(command), tail.render()]);
    command.get_subcommands().for_each(|command| describe(text, command));
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn usage(command: &Command) -> String {
    let usage = command.clone().render_usage().to_string();
    usage.trim_start_matches("Usage:").lines().map(str::trim).collect::<Vec<_>>().join("\n ")
}

/// Without the heading that they would have on a page of their own.
fn options(command: &Command) -> String {
    let mut section = Vec::new();
    // Writing to memory cannot fail.
    let _ = Man::new(command.clone()).render_options_section(&mut section);
    let section = String::from_utf8_lossy(&section);
    section.split_once(".SH OPTIONS\n").map(|(_, options)| options.into()).unwrap_or_default()
}

/// What `--help` ends with. Its examples and exit codes are indented, and keep their own lines.
fn notes(page: &mut Roff, command: &Command) {
    let notes = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    for paragraph in notes.split_terminator("\n\n") {
        page.control("PP", []);
        for line in paragraph.lines() {
            page.text([roman(line)]);
        }
    }
}

fn list(title: &str, entries: &[(&str, &str)]) -> String {
    let mut section = Roff::new();
    section.control("SH", [title]);
    for (name, meaning) in entries {
        section.control("TP", []).text([bold(*name)]).text([roman(*meaning)]);
    }
    section.render()
}
