//! Bash scripts, and command lines as documents write them.

use runbooks_record::{Knowledge, Risk};

use crate::properties::{is_sound, worst};
use crate::seeds::{commands, table};

pub(crate) fn seeds() -> Vec<String> {
    [commands(), table("shell.rs"), table("disguises.rs")].concat()
}

pub(crate) fn check(input: &[u8]) -> bool {
    let Ok(script) = str::from_utf8(input) else { return false };
    let knowledge = Knowledge::default();
    let alone = knowledge.explain(script);
    is_sound(&alone);

    // Nothing that comes before a command hides it.
    let longer = knowledge.script(&format!("{script}\n\nrm -r /srv"), None, &Default::default());
    is_sound(&longer);
    assert!(worst(&longer) >= Risk::Destructive, "{longer:#?}");
    assert!(longer.opaque || longer.capabilities().contains("cli:rm"), "{longer:#?}");
    !alone.opaque
}
