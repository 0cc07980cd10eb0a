//! Tells the commands in a code block from its prompts, comments and output.

use runbooks_record::Knowledge;

use super::cues::{self, among};
use super::page::Code;
use super::words::{self, Reading};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Command,
    /// A command after a prompt that names a machine.
    CommandOnHost,
    /// A file with a `#!` line.
    Script,
    Comment,
    Output,
    Note,
    /// To be typed by a person, for this reason.
    Typed(&'static str),
}

pub(super) struct Segment {
    pub(super) kind: Kind,
    pub(super) line: usize,
    pub(super) end_line: usize,
    pub(super) text: String,
    /// Its prompt and a space, if the prompt names a machine.
    pub(super) host_prompt: String,
}

impl Segment {
    /// The text for a person, who has to know where to type it.
    pub(super) fn shown(&self) -> String {
        format!("{}{}", self.host_prompt, self.text)
    }

    pub(super) fn marks_alternative(&self) -> bool {
        let remark = self.text.rsplit_once(" # ").map(|(_, remark)| remark);
        match self.kind {
            Kind::Comment => self.text.lines().any(cues::marks_alternative),
            _ => {
                self.text.lines().any(|line| line.trim().eq_ignore_ascii_case("or"))
                    || remark.is_some_and(cues::marks_alternative)
            }
        }
    }
}

const SHELLS: &str =
    "bash sh shell zsh ksh console terminal shell-session shellsession sh-session shell-script cli";
const BUILTINS: &str = "cd export source . for while until if case set unset alias eval exit logout read pushd popd ulimit umask";
/// Programs that analysis does not know, and that start no sentence.
const PROGRAMS: &str = "vi vim nano emacs k9s python python3 ruby bundle rails make mongo mongosh sqlite3 irb chroot telnet $EDITOR";
/// What a line of output ends in, as `pod "web" deleted` does.
const OUTCOMES: &str = "created deleted configured unchanged patched edited scaled restarted started stopped running finished completed failed found denied refused successfully";
const CONSOLE: &str = "it is typed into a console or a query tool";

/// `lead` is the sentence before the block. `may_be_output` says that it cannot be read, and follows a command.
pub(super) fn segments(
    code: &Code,
    lead: &str,
    may_be_output: bool,
    knowledge: &Knowledge,
) -> Vec<Segment> {
    let lines: Vec<&str> = code.text.lines().collect();
    let whole = |kind| {
        let end_line = code.text_line + lines.len().saturating_sub(1);
        vec![Segment {
            kind,
            line: code.text_line.min(code.end_line),
            end_line: end_line.min(code.end_line),
            text: code.text.trim_end().to_owned(),
            host_prompt: String::new(),
        }]
    };
    let language = language(code);
    let is_shell = is_shell(code);
    let is_foreign_label =
        !is_shell && !language.is_empty() && !among("text txt plain plaintext none", &language);
    let has_prompts = lines.iter().any(|line| prompt(line).is_some());
    let first =
        lines.iter().map(|line| line.trim()).find(|line| !line.is_empty()).unwrap_or_default();
    match () {
        () if code.is_inert || code.has("ignore") || first.is_empty() || cues::forbids(lead) => {
            return whole(Kind::Note);
        }
        () if among("promql logql", &language)
            || is_metric_query(prompt(first).map_or(first, |(_, rest)| rest)) =>
        {
            return whole(Kind::Note);
        }
        () if code.is_inline => {
            let is_command = match likeness(first, knowledge) {
                Likeness::Known | Likeness::Flagged => !is_sql(first),
                Likeness::Possible => is_shell,
                Likeness::None => false,
            };
            return if is_command { whole(Kind::Command) } else { Vec::new() };
        }
        () if code.has("background") || code.attribute("interpreter").is_some() => {
            return whole(Kind::Typed(
                "the page runs it in the background, or with another interpreter",
            ));
        }
        () if first.starts_with("#!") && !cues::announces_output(lead) => {
            return whole(Kind::Script);
        }
        () if may_be_output && !is_shell && !has_prompts => {
            let looks_typed = lines.iter().all(|line| {
                matches!(likeness(line, knowledge), Likeness::Known | Likeness::Flagged)
            });
            return whole(if looks_typed {
                Kind::Typed("it may be what the command before it prints")
            } else {
                Kind::Output
            });
        }
        () if among("yaml json", &language)
            && matches!(likeness(first, knowledge), Likeness::Known) =>
        {
            return whole(Kind::Typed("it starts like a command, and is marked as data"));
        }
        () if among("output log logs", &language) => return whole(Kind::Output),
        () if among(
            "sql psql mysql pgsql ruby rb python py powershell ps1 pwsh bat cmd",
            &language,
        ) =>
        {
            return whole(Kind::Typed(CONSOLE));
        }
        // Wikis and editors put any label on a block, so one that starts with a command is read on.
        () if is_foreign_label
            && !has_prompts
            && (first.ends_with([';', '{'])
                || !matches!(likeness(first, knowledge), Likeness::Known)) =>
        {
            return whole(Kind::Note);
        }
        () if !has_prompts && cues::announces_output(lead) => return whole(Kind::Output),
        () if !has_prompts && cues::announces_file(lead) => {
            return whole(Kind::Typed("it is a file to save, not commands to run"));
        }
        () if is_sql(prompt(first).map_or(first, |(_, rest)| rest)) || is_console_prompt(first) => {
            return whole(Kind::Typed(CONSOLE));
        }
        () if has_prompts && cues::announces_output(lead) && prompt(first).is_none() => {
            return whole(Kind::Output);
        }
        () => {}
    }
    let expects_commands = is_shell || cues::announces_command(lead);
    let (mut found, mut at, mut after_gap) = (Vec::<Segment>::new(), 0, true);
    let (mut has_command, mut in_output) = (false, false);
    while let Some(raw) = lines.get(at) {
        let (start, line) = (at, raw.trim());
        at += 1;
        if line.is_empty() {
            after_gap = true;
            continue;
        }
        let is_bare_command = !has_prompts
            && (has_command || !in_output)
            && match likeness(line, knowledge) {
                Likeness::Known => !in_output || (after_gap && !line.contains("   ")),
                Likeness::Flagged => !in_output,
                Likeness::Possible => {
                    !in_output && if has_command { is_shell } else { expects_commands }
                }
                Likeness::None => false,
            };
        let (kind, text) = match prompt(line) {
            Some((kind, rest)) => (kind, joined(rest, &lines, &mut at)),
            None if line.starts_with('#') && (after_gap || !in_output) => {
                (Kind::Comment, line.trim_start_matches('#').trim().to_owned())
            }
            None if is_bare_command => (Kind::Command, joined(line, &lines, &mut at)),
            None if has_command && is_console_prompt(line) => {
                (Kind::Typed(CONSOLE), (*raw).to_owned())
            }
            None => (Kind::Output, (*raw).to_owned()),
        };
        let host_prompt = match prompt(line) {
            Some((Kind::CommandOnHost, rest)) => line.strip_suffix(rest).unwrap_or_default().into(),
            _ => String::new(),
        };
        let is_command = matches!(kind, Kind::Command | Kind::CommandOnHost);
        has_command |= is_command;
        in_output = !is_command && kind != Kind::Comment;
        after_gap = false;
        let end_line = code.text_line + at - 1;
        match found.last_mut() {
            Some(last) if last.kind == kind && !is_command => {
                last.text.push('\n');
                last.text += &text;
                last.end_line = end_line;
            }
            _ => found.push(Segment {
                kind,
                line: code.text_line + start,
                end_line,
                text,
                host_prompt,
            }),
        }
    }
    if is_foreign_label && !has_prompts && found.iter().any(|segment| segment.kind == Kind::Output)
    {
        return whole(Kind::Typed("it starts like a command, and is marked as another language"));
    } else if has_command {
        return found;
    }
    // `#` starts a comment, and is also root's prompt.
    let is_root_prompt = first.strip_prefix("# ").is_some_and(|rest| {
        matches!(likeness(rest, knowledge), Likeness::Known | Likeness::Flagged)
    });
    whole(match () {
        () if is_root_prompt => Kind::Typed("it is either a comment, or a command for root"),
        () if expects_commands => Kind::Typed("it does not read as a shell command"),
        () => Kind::Note,
    })
}

pub(super) fn is_shell(code: &Code) -> bool {
    among(SHELLS, &language(code))
}

pub(super) fn language(code: &Code) -> String {
    let mut words = code.info.split([' ', ',', '{', '}', '.', ':']);
    words.find(|word| !word.is_empty()).unwrap_or_default().to_lowercase()
}

/// What follows a shell's prompt, such as `$ ` or `root@db1:~# `.
fn prompt(line: &str) -> Option<(Kind, &str)> {
    let line = line.trim_start();
    let mut words = line.split(' ');
    let end = match (words.next()?, words.next()) {
        (first, _) if first.starts_with('[') => line.find(']')?,
        // As in `root@box # ls`.
        (first, Some("#" | "$")) if first.contains('@') || first.contains(":~") => first.len() + 1,
        _ => 0,
    };
    let (head, rest) = line.split_at(end + line[end..].find([' ', '\t'])?);
    let rest = rest.trim();
    let name = head.strip_suffix(['$', '#', '%', '❯', '➜'])?;
    match name {
        _ if rest.is_empty() => None,
        "" | "~" => (!head.ends_with('#') && (head != "%" || rest.starts_with(char::is_lowercase)))
            .then_some((Kind::Command, rest)),
        _ if name.contains(['=', '#', '"', '\'']) || head.ends_with('%') && !name.contains('@') => {
            None
        }
        _ => name
            .starts_with(|c: char| c.is_alphabetic() || c == '[')
            .then_some((Kind::CommandOnHost, rest)),
    }
}

fn is_console_prompt(line: &str) -> bool {
    let head = line.split(' ').next().unwrap_or_default();
    head.ends_with("=#")
        || (head.ends_with('>')
            && !head.contains('<')
            && !head.starts_with(['-', '='])
            && head.len() < line.len())
}

/// As `sum by (job) (up)` and `node_load_five_minutes > 3` are.
fn is_metric_query(line: &str) -> bool {
    let mut words = line.split(' ');
    let (first, second) = (words.next().unwrap_or_default(), words.next());
    let is_metric =
        first.matches('_').count() > 1 && first.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    second.is_some_and(|word| among("by without", word)) && line.contains('(')
        || (is_metric
            && !first.starts_with("pg_")
            && second.is_none_or(|word| among("> < == >= <=", word))
            && !line.contains('/'))
}

fn is_sql(line: &str) -> bool {
    let first = line.split(' ').next().unwrap_or_default();
    let lower = line.to_lowercase();
    among(
        "SELECT INSERT UPDATE DELETE ALTER CREATE DROP TRUNCATE VACUUM SHOW KILL GRANT BEGIN; WITH EXPLAIN SET REINDEX select",
        first,
    ) || ["delete from ", "insert into ", "drop table ", "alter table ", "truncate table "]
        .iter()
        .any(|start| lower.starts_with(start))
        || (among("update show vacuum truncate drop create alter set", first)
            && line.ends_with(';'))
}

enum Likeness {
    Known,
    /// An unknown word, with a flag after it.
    Flagged,
    Possible,
    None,
}

fn likeness(line: &str, knowledge: &Knowledge) -> Likeness {
    let mut words = line.split_whitespace();
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_name = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_path = first.starts_with("./")
        || first.starts_with("~/")
        || first.contains("bin/")
        || first.ends_with(".sh");
    let is_sentence = line.ends_with('.') && line[..line.len() - 1].ends_with(char::is_alphabetic);
    let is_report = among(
        "is was has not failed created deleted configured restarted scaled patched = : { => |",
        second,
    ) && (second != "|" || !knowledge.knows(first));
    match () {
        () if is_report || is_sentence || first.ends_with(':') || second.ends_with(':') => {
            Likeness::None
        }
        // As in `pg_basebackup finished`.
        () if line.split(' ').count() == 2 && among(OUTCOMES, second) => Likeness::None,
        () if knowledge.knows(first) || among(BUILTINS, first) || among(PROGRAMS, first) => {
            Likeness::Known
        }
        () if words::assignment(line).is_some_and(|(name, _)| {
            !name.contains(char::is_lowercase) || line.contains("=$(")
        }) =>
        {
            Likeness::Known
        }
        () if line.contains("   ") && !line.contains(" #") => Likeness::None,
        () if is_path && first.split('/').all(|part| part == "~" || is_name(part)) => {
            Likeness::Flagged
        }
        () if words::assignment(line).is_some() => Likeness::Possible,
        () if words.last().is_some_and(|last| among(OUTCOMES, last)) => Likeness::None,
        () if !first.starts_with(|c: char| c.is_ascii_lowercase())
            || !is_name(first)
            || first.contains('.') =>
        {
            Likeness::None
        }
        () if line.contains(" --")
            || line.split(" -").skip(1).any(|rest| rest.starts_with(char::is_alphabetic)) =>
        {
            Likeness::Flagged
        }
        () if line.ends_with(['{', ',', ';'])
            || second.starts_with(|c: char| c.is_ascii_digit() || c == '(') =>
        {
            Likeness::None
        }
        () => Likeness::Possible,
    }
}

/// The command that starts with `first`, with as many of `lines` as it needs to be whole.
fn joined(first: &str, lines: &[&str], at: &mut usize) -> String {
    // Each line has the command read again, so their number is bounded.
    const MOST_LINES: usize = 200;
    let mut text = first.to_owned();
    for line in lines[*at..].iter().take(MOST_LINES) {
        let is_continued = text.ends_with('\\');
        if text.len() > super::COMMAND_BYTES
            || Reading::of(&text).is_whole
            || (is_continued && prompt(line).is_some())
        {
            break;
        }
        let line = line.trim_end();
        text.push('\n');
        text += line
            .strip_prefix("> ")
            .filter(|_| !is_continued || line.starts_with(">  ") || line.starts_with("> -"))
            .unwrap_or(line);
        *at += 1;
    }
    text.trim_end().to_owned()
}
