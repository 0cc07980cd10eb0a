//! Steps whose effects a test can count, hold up and break.

/// The fields of a write that adds `name` to the file `log`. It then waits for as long as a file `hold NAME`
/// exists. If there is a file `break NAME`, it fails instead.
fn noting(name: &str) -> String {
    let script =
        r#"[[ ! -e "break $N" ]]; echo "$N" >> log; while [[ -e "hold $N" ]]; do sleep 0.02; done"#;
    format!("risk: reversible, capabilities: [cli:sleep], env: {{N: '{name}'}}, shell: '{script}'")
}

/// `text`, with each `<NAME>` as the fields of [`noting`], and each `ITEM` as the item.
pub(crate) fn with_writes(text: &str) -> String {
    let mut parts = text.split('<');
    let start = parts.next().unwrap().to_owned();
    let whole = parts
        .map(|part| part.split_once('>').unwrap())
        .fold(start, |all, (name, rest)| all + &noting(name) + rest);
    whole.replace("ITEM", "${{ item }}")
}
