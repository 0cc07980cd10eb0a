//! The manual is true: its commands run, its examples are valid and its links lead somewhere.
//!
//! A block of commands is run by its page's walk, or is in [`NOT_RUN`]. Either way, the argument
//! parser must accept it. `cargo test --workspace --test cli docs::every -- --nocapture` lists what
//! is not run.

mod authoring;
mod examples;
mod flags;
mod guides;
mod links;
mod operating;
mod page;
mod readme;
mod service;
mod shell;

use page::{Block, Page};

/// Some text of the blocks that are not run, and why they are not.
const NOT_RUN: &[(&str, &str)] = &[
    ("-- claude", "Claude Code is started only in a network namespace, which `clients` does"),
    ("scripts/", "it is this suite, or takes minutes"),
    ("cargo install", "it is a release build, which scripts/try-install makes"),
    ("cargo test", "it is this suite"),
    ("examples/try-alert", "`service::try_alert` runs it, with a browser"),
    ("--example measure", "it is a release build"),
    ("npx ./", "it needs a tarball, which `packaging` makes and runs"),
    ("systemctl enable", "it changes the machine"),
    ("journalctl", "it needs systemd"),
];

/// A test for each page. Its function takes every block that can be run, so one more is a failure.
macro_rules! walks {
    ($($(#[$attribute:meta])* $page:literal => $module:ident::$walk:ident,)*) => {
        const WALKED: &[&str] = &[$($page),*];
        $(#[test] $(#[$attribute])* fn $walk() { $module::$walk(runnable($page)) })*
    };
}

walks! {
    #[ignore = "needs git and python3"]
    "README.md" => readme::a_new_user_can_follow_the_readme,
    "docs/first-runbook.md" => guides::a_first_runbook_is_written_run_and_imported,
    #[ignore = "needs curl and openssl"]
    "docs/alert-to-fix.md" => guides::an_alert_leads_to_a_fix,
    #[ignore = "needs git and python3"]
    "docs/first-runner.md" => guides::a_first_runner_reports,
    "docs/installing.md" => readme::completions_and_the_man_page_install,
    "docs/analysis.md" => authoring::commands_are_explained,
    "docs/catalog.md" => authoring::a_runbook_is_published_run_and_reviewed,
    #[ignore = "needs python3"]
    "docs/import.md" => authoring::pages_are_imported,
    #[ignore = "needs git"]
    "docs/reviewing.md" => authoring::a_repository_is_started_and_compared,
    "docs/screening.md" => authoring::a_catch_is_waived,
    #[ignore = "needs ssh-keygen"]
    "docs/approvals.md" => operating::gates_are_decided,
    "docs/command-line.md" => operating::a_run_is_resolved_and_a_service_is_used,
    "docs/mcp.md" => operating::a_supervisor_listens,
    "docs/receipts.md" => operating::a_receipt_is_verified,
    #[ignore = "needs PostgreSQL"]
    "docs/std.md" => operating::a_standard_runbook_runs,
    #[ignore = "needs curl, git and python3"]
    "docs/api.md" => service::a_runner_is_triggered,
    #[ignore = "needs PostgreSQL"]
    "docs/operating.md" => service::a_node_starts_on_postgres,
    #[ignore = "needs python3"]
    "docs/registry.md" => service::a_new_runner_runs,
    #[ignore = "needs git and python3"]
    "docs/runners.md" => service::the_example_runner_runs,
    "docs/service.md" => service::a_runner_is_stopped_and_started,
    "docs/site.md" => service::a_site_is_served,

}

fn excuse(block: &Block) -> Option<&'static str> {
    NOT_RUN.iter().find(|(text, _)| block.text.contains(text)).map(|(_, why)| *why)
}

fn runnable<const N: usize>(page: &str) -> [Block; N] {
    let mut blocks = Page::read(page).blocks;
    blocks.retain(|block| block.is_commands() && excuse(block).is_none());
    let found = blocks.len();
    blocks.try_into().unwrap_or_else(|_| panic!("{page} has {found} blocks to run, its walk {N}"))
}

#[test]
fn every_block_of_commands_is_run_or_has_an_excuse() {
    let blocks: Vec<Block> = Page::all().flat_map(|page| page.blocks).collect();
    for block in blocks.iter().filter(|block| block.is_commands()) {
        match excuse(block) {
            Some(why) => println!("{block} is not run: {why}"),
            None => assert!(WALKED.contains(&&*block.page), "{block} needs a walk, or an excuse"),
        }
    }
}
