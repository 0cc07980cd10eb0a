//! `hook install`. The hook itself is served before the command line is parsed.

use std::path::PathBuf;

use runbooks_agent::hook::{self, Client, Options, SettingsFile};
use runbooks_record::Code;

use crate::cli::{HookCommand, Hooking};
use crate::failure::{Exit, Failure};
use crate::ui::{Page, Tone};

pub(super) fn hook(Hooking { socket, token, command }: Hooking) -> Result<Exit, Failure> {
    match command {
        Some(HookCommand::Install { client, settings }) => install(client.into(), settings),
        None => hook::serve(Ok(Options { socket, token })),
    }
}

fn install(client: Client, file: Option<PathBuf>) -> Result<Exit, Failure> {
    let file = file.or_else(|| client.user_file()).ok_or_else(|| {
        Failure::usage("HOME is not set, so your settings cannot be found", "give --settings FILE")
    })?;
    let program = std::env::current_exe().ok().and_then(|path| path.to_str().map(String::from));
    let program = program.ok_or_else(|| {
        Failure::new(
            Code::Hook,
            "this program's path cannot be written as JSON",
            "move the program",
        )
    })?;
    let is_new = hook::install(client, &file, &program)?;

    let (mut page, title) = (Page::stdout(), client.title());
    let state = if is_new { "now" } else { "already" };
    page.span(Tone::Strong, &format!("The hook is {state} in {}.", file.display())).end();
    let mut notes = format!(
        "With no supervisor behind it, the hook denies every tool call that {title} makes.\n\
         Start `runbooks supervise`, then start {title} with RUNBOOKS_SOCKET set to its socket.\n\
         Such a run gets P1, so a runbook with a destructive or irreversible step is refused.\n\
         To work without a supervisor again, take the hook's entries out of that file."
    );
    if client == Client::Codex {
        notes.push_str("\nCodex skips the hook until you trust it with /hooks.");
    }
    page.block(Tone::Plain, "", &notes);
    page.print();

    let mut page = Page::stderr();
    for fault in SettingsFile::read(client, file).faults() {
        page.problem(Tone::Caution, "warning", &fault.what, fault.fix);
    }
    page.print();
    Ok(Exit::Success)
}
