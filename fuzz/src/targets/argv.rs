//! A program and its arguments, set apart by NUL.

use runbooks_record::{Knowledge, Risk, text};

use crate::properties::{is_sound, worst};
use crate::seeds::commands;

pub(crate) fn seeds() -> Vec<String> {
    commands().iter().map(|line| line.replace(' ', "\0").replace('\'', "")).collect()
}

pub(crate) fn check(input: &[u8]) -> bool {
    let Ok(line) = str::from_utf8(input) else { return false };
    let (knowledge, env) = (Knowledge::default(), Default::default());
    let words: Vec<String> = line.split('\0').map(str::to_owned).collect();
    let direct = knowledge.argv(&words, None, &env);
    is_sound(&direct);

    // Neither a wrapper nor quoting it for a shell makes it look safer, or saves a right.
    let script = format!("timeout -- 5 {}", text::shell_line(&words));
    let wrapped = knowledge.script(&script, None, &env);
    // What `$'…'` spells beyond ASCII is not followed, so then only a read must stay certain.
    let is_followed = !line.contains(|c: char| !c.is_ascii() && text::is_deceptive(c));
    let least = if is_followed { worst(&direct) } else { worst(&direct).min(Risk::Reversible) };
    assert!(worst(&wrapped) >= least, "{direct:#?} became {wrapped:#?}");
    let keeps_rights = wrapped.capabilities().is_superset(&direct.capabilities());
    assert!(wrapped.opaque || keeps_rights || !is_followed, "{direct:#?} became {wrapped:#?}");
    !direct.opaque
}
