//! The commands by task, for `--help`. Clap has only one list.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &str); 8] = [
    ("Find and run a runbook", "search show explain plan run fetch"),
    ("Answer, stop or go on with a run", "runs approve deny resolve resume undo abort"),
    ("See what happened", "report export verify"),
    ("Write runbooks", "new import validate test screen diff"),
    ("Keep a catalog", "init publish withdraw review upstream build"),
    ("Work with agents", "supervise runner mcp hook step"),
    ("Run the service", "serve token backup"),
    ("Set up this machine", "doctor approver completions man"),
];

pub(crate) fn grouped(root: Command) -> Command {
    let (header, literal) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (task, names) in GROUPS {
        let _ = write!(template, "\n{header}{task}:{header:#}\n");
        for command in names.split(' ').filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:13}{literal:#}{about}", command.get_name());
        }
    }
    root.help_template(format!("{template}\n{header}Options:{header:#}\n{{options}}{{after-help}}"))
}
