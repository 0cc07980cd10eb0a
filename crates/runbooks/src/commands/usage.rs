//! What the command line says about itself: usage errors, and completions for a shell.

use clap::builder::Styles;
use clap::{CommandFactory, FromArgMatches};
use clap_complete::Shell;
use runbooks_record::text;

use crate::cli::{Cli, grouped};
use crate::failure::Exit;
use crate::ui::{self, Page, Tone};

impl Cli {
    /// As `parse`, except that a usage error is escaped if the words that it may quote need it.
    pub(crate) fn read() -> Result<Self, Exit> {
        let is_deceptive =
            std::env::args_os().any(|word| word.to_string_lossy().contains(text::is_deceptive));
        if is_deceptive
            && let Err(error) = Self::command().styles(Styles::plain()).try_get_matches()
            && error.use_stderr()
        {
            let mut page = Page::stderr();
            page.block(Tone::Plain, "", &error.render().ansi().to_string());
            page.print();
            return Err(Exit::Usage);
        }
        Ok(Self::from_arg_matches(&grouped(Self::command()).get_matches())
            .unwrap_or_else(|why| why.exit()))
    }
}

pub(super) fn completions(shell: Shell) -> Exit {
    // Not straight to stdout: the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "runbooks", &mut script);
    ui::print_raw(&String::from_utf8_lossy(&script));
    Exit::Success
}
