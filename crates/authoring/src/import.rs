//! Turns a Markdown page into a draft runbook. Nothing here does I/O or runs a command.
//!
//! `page` cuts the text into prose and code, and `block` finds the commands in the code. `outline`
//! makes steps of them, `place` tells where each runs, `flow` which are alternatives, `program` gives
//! them values and routes, and `yaml` writes them down. No write runs before a person has been asked.

mod account;
mod block;
mod command;
mod cues;
mod english;
mod flow;
mod ids;
mod inline;
mod names;
mod outline;
mod page;
mod place;
mod program;
mod question;
mod review;
mod script;
mod session;
mod tasks;
mod values;
mod words;
mod yaml;

use std::collections::BTreeMap;

pub use account::{Account, Fate, Lines};
use page::Page;
use program::Program;
pub use question::Topic;
pub use review::{Answer, Question, Review};
use runbooks_record::{Digest, Finding, Problem, Record, limits};
use serde::Serialize;

pub const PAGE_BYTES: usize = 1024 * 1024;
const COMMAND_BYTES: usize = 16 * 1024;
/// How often the commands that validation refuses are made manual before the page is given up.
const ROUNDS: usize = 5;

/// Where a page comes from, and what its draft is called.
pub struct Origin<'a> {
    pub publisher: &'a str,
    pub slug: &'a str,
    pub url: &'a str,
}

#[derive(Debug, Serialize)]
pub struct Draft {
    #[serde(skip)]
    pub yaml: String,
    pub steps: usize,
    pub commands: usize,
    pub manual: usize,
    /// The commands that run on another machine.
    pub hosts: usize,
    pub gates: usize,
    pub params: usize,
    /// The `TODO` comments.
    pub decisions: usize,
    pub blocks: Vec<Account>,
}

/// Why each command, by its line, cannot be a step that runs.
type Refused = BTreeMap<usize, String>;

/// `text` is a page as [`runbooks_record::text::decode`] gives it. The draft has been read back,
/// and has neither an error nor an open screening finding.
pub fn draft(text: &str, origin: &Origin<'_>) -> Result<Draft, Problem> {
    if text.len() > PAGE_BYTES {
        return Err(Problem::new("the page is past the limit of 1 MiB", "split it"));
    }
    let page = Page::read(text)?;
    let digest = Digest::of(text);
    let mut refused = Refused::new();
    for round in 0..ROUNDS {
        let (outline, blocks) = outline::read(&page, &refused)?;
        let program = Program::of(flow::arrange(outline), text);
        if program.steps.len() > limits::STEPS {
            return Err(too_many_steps());
        }
        // Reading back screens the draft, so prose is only screened apart once that has failed.
        let screens = round > 0;
        let (draft, starts) = yaml::write(&page, origin, digest, &program, blocks, screens);
        let faults = faults(&draft.yaml);
        if faults.is_empty() {
            return Ok(draft);
        }
        if !screens {
            continue;
        }
        let known = refused.len();
        for fault in faults {
            let earlier = starts.partition_point(|&start| start <= fault.span.start);
            if let Some(step) = program.steps[..earlier].last().filter(|step| step.is_command()) {
                refused.entry(step.line).or_insert(fault.message);
            }
        }
        if refused.len() == known {
            break;
        }
    }
    let draft = yaml::in_comments(&page, origin, digest, text);
    match faults(&draft.yaml).into_iter().next() {
        Some(fault) => Err(Problem::new(fault.message, fault.fix)),
        None => Ok(draft),
    }
}

fn faults(yaml: &str) -> Vec<Finding> {
    let checked = Record::read(yaml.as_bytes());
    let catches = checked.value.iter().flat_map(Record::catches);
    checked.findings.iter().chain(catches).filter(|finding| finding.is_error()).cloned().collect()
}

fn too_many_steps() -> Problem {
    Problem::new("the page is past the limit of 1,000 steps", "split it")
}

/// A kebab-case name from a file's: `KubePodCrashLooping.html.md` gives `kube-pod-crash-looping`.
pub fn slug(file: &str) -> String {
    let mut stem = file;
    while let Some((rest, extension)) = stem.rsplit_once('.')
        && (is_markdown(stem) || cues::among("html erb txt", extension))
    {
        stem = rest;
    }
    let slug = names::joined(names::name_words(stem), "-", 80);
    if slug.is_empty() || cues::trips_screening(&slug) { "page".into() } else { slug }
}

/// Whether a file is named as Markdown is.
pub fn is_markdown(file: &str) -> bool {
    let file = file.to_lowercase();
    let extension = file.trim_end_matches(".erb").rsplit_once('.').map(|(_, last)| last);
    extension.is_some_and(|last| cues::among("md markdown mdown mkd mdx", last))
}
