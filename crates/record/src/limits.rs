//! Every stated limit, so that the docs and the refusals name the same numbers.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
const DAY: u64 = 24 * 60 * 60;

/// A record or any other document, with its aliases expanded.
pub const DOCUMENT_BYTES: usize = 4 * MIB;
/// Its keys, scalars, lists and maps. Each takes far more room than the two bytes that can spell it.
pub const DOCUMENT_VALUES: usize = 100_000;
pub const ANCHORS: usize = 5_000;
/// UTF-16 takes up to twice the bytes, and CRLF doubles that again.
pub const FILE_BYTES: usize = 4 * DOCUMENT_BYTES + 2;
/// One file that a record embeds, or a script that the preflight reads.
pub const SCRIPT_BYTES: usize = MIB;
pub const EMBEDDED_FILES: usize = 256;
/// Wrappers and scripts that start or read each other.
pub const SCRIPT_DEPTH: usize = 8;
pub const NESTING: usize = 64;
pub const STEPS: usize = 1_000;
pub const USE_DEPTH: usize = 8;
/// Counting a used runbook's steps each time that it is used.
pub const STEPS_WITH_USED: usize = 10_000;
/// From a hook or an MCP client.
pub const MESSAGE_BYTES: usize = 32 * MIB;
/// In any JSON from outside that is read into a tree.
pub const JSON_VALUES: usize = 1_000_000;
pub const INDEX_BYTES: usize = 64 * MIB;
pub const PARAMETERS: usize = 256;
/// Linux refuses a single argument or variable of 128 KiB.
pub const ARGUMENT_BYTES: usize = 120 * KIB;
/// A step's `stdin`, and one captured value.
pub const VALUE_BYTES: usize = MIB;
/// Items of a list, visits to a step, and attempts in a visit.
pub const REPEATS: usize = 10_000;
/// Items of one wave at once. Each takes a thread, a process and a few open files.
pub const PARALLEL: u32 = 256;
pub const OUTPUT_CHECKED_BYTES: usize = 64 * MIB;
pub const OUTPUT_KEPT_BYTES: usize = MIB;
pub const CONDITION_BYTES: usize = 4 * KIB;
pub const CONDITION_NESTING: u16 = 16;
/// Operations applied one to the result of another, as in `a + b + c`.
pub const CONDITION_DEPTH: usize = 32;
pub const PATTERN_BYTES: usize = 4 * KIB;
/// One regular expression with its counts multiplied out: about `[a-z]{8000}`, or `\w{160}`.
pub const PATTERN_WEIGHT: usize = 128 * KIB;
/// All the patterns and conditions of a document: at most 256 KiB of their text.
pub const PATTERNS_WEIGHT: usize = 32 * PATTERN_WEIGHT;
/// The files that `propose` reads, and their diff, which a gate shows whole.
pub const PROPOSED_BYTES: u64 = 64 * MIB as u64;
pub const DIFF_BYTES: usize = 4 * MIB;
/// Files, and their bytes together.
pub const KEPT: (usize, u64) = (1_000, 32 * MIB as u64);
pub const MEMORY: (usize, u64) = (100, MIB as u64);
/// Requests to package registries in one run, and their bytes together.
pub const DOWNLOADS: (u64, u64) = (20_000, 4 << 30);

pub const GATE_OPEN: Duration = Duration::from_secs(30 * DAY);
pub const PERIOD: Duration = Duration::from_secs(366 * DAY);
/// The largest integer that RFC 8785 writes exactly.
pub const INTEGER: i64 = (1 << 53) - 1;
