//! What `psql` and `mysql` read from their input.

use runbooks_record::{Knowledge, Risk};

use crate::properties::{is_sound, worst};
use crate::seeds::table;

pub(crate) fn seeds() -> Vec<String> {
    table("sql.rs")
}

pub(crate) fn check(input: &[u8]) -> bool {
    let Ok(sql) = str::from_utf8(input) else { return false };
    // Nothing that comes before a statement hides it.
    let longer = format!("{sql}\n;\ndrop table t;");
    let is_known = ["psql", "mysql"].map(|client| {
        let analyse =
            |sql| Knowledge::default().argv(&[client.into()], Some(sql), &Default::default());
        let (alone, longer) = (analyse(sql), analyse(&longer));
        is_sound(&alone);
        assert_eq!(worst(&longer), Risk::Irreversible, "{longer:#?}");
        alone.risk().is_some()
    });
    is_known.contains(&true)
}
