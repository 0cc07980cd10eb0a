//! The commands in backticks that a paragraph tells its reader to run.

use super::cues::{self, says};

/// Of one paragraph. Each has its sentence read again.
const MOST_SPANS: usize = 16;

pub(super) struct Told {
    pub(super) command: String,
    /// The sentence says `run`, so even an unknown word in it is a program.
    pub(super) is_announced: bool,
}

/// Most inline code is a name, a cause or an example, so each doubt leaves it as prose.
pub(super) fn told(lines: &[&str]) -> Vec<Told> {
    let words: Vec<&str> = lines
        .iter()
        .map(|line| cues::without_marker(line.trim_start_matches([' ', '>'])))
        .collect();
    let paragraph = words.join(" ");
    if paragraph.starts_with('|') {
        let code = paragraph
            .split('|')
            .filter_map(|cell| cell.trim().strip_prefix('`')?.strip_suffix('`'));
        let commands = code.filter(|code| code.contains(' ') && !code.contains('`'));
        return commands
            .take(MOST_SPANS)
            .map(|command| Told { command: command.into(), is_announced: false })
            .collect();
    }
    let parts: Vec<&str> = paragraph.split('`').collect();
    // After a colon, a block says it again. What is struck out is no longer meant.
    if parts.len().is_multiple_of(2) || paragraph.ends_with(':') || paragraph.contains("~~") {
        return Vec::new();
    }
    let (mut found, mut before) = (Vec::new(), String::new());
    for three in parts.windows(3).step_by(2).take(MOST_SPANS) {
        before += three[0];
        before = before.rsplit(". ").next().unwrap_or_default().to_owned();
        let command = three[1].trim().trim_start_matches("$ ");
        let follows =
            !found.is_empty() && says(three[0], "^and$|^then$|^and then$|^followed by$|^or$");
        if command.contains(' ')
            && (follows || introduces(&before))
            && !describes(three[2], &before)
        {
            found.push(Told {
                command: command.into(),
                is_announced: says(&before, "run$|execute$"),
            });
        }
        before += "code";
    }
    found
}

fn introduces(before: &str) -> bool {
    let is_telling =
        cues::instructs(before) || says(before, "you can|need to|you should|you must|then run");
    let points = says(
        before,
        "run$|execute$|issue$|via$|with$|using$|by running$|command$|^check$|run a$|do a$",
    ) || before.trim_end().ends_with([':', '-']);
    let is_denied = says(
        before,
        "not|never|don t|avoid|when you|whenever|without|instead of|caused|would|will run",
    );
    before.trim().is_empty()
        || (points && !is_denied && (is_telling || says(before, "run$|execute$")))
}

/// Whether the words `after` it make it the subject of a statement.
fn describes(after: &str, before: &str) -> bool {
    let stands_alone = after.trim_matches([' ', '.']).is_empty() || says(after, "^to|^and");
    says(after, "^will|^would|^is|^was|^does|^can|^fails")
        || (before.trim().is_empty() && !stands_alone)
}
