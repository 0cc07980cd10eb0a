//! Following the links in a Runner's work folder as its Sandbox would, and never as this machine would.

use std::path::{Component, Path, PathBuf};

use runbooks_sandbox::inside;

/// All that a Sandbox sees of this machine's files.
pub(crate) const SEEN_INSIDE: [&str; 6] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives"];
/// As in Linux.
const MOST_LINKS: usize = 40;

/// Where this machine has what a Sandbox calls `path`, by a way with no link in it. Nowhere, if
/// that is neither in the work folder, which lies at `work`, nor among the system's files.
pub(crate) fn resolve(work: &Path, path: &Path) -> Option<PathBuf> {
    let here = |path: &Path| match path.strip_prefix(inside::WORK) {
        Ok(rest) => Some(work.join(rest).components().collect::<PathBuf>()),
        Err(_) => SEEN_INSIDE.iter().any(|folder| path.starts_with(folder)).then(|| path.into()),
    };
    let (mut reached, mut left, mut links) = (PathBuf::from("/"), path.to_owned(), 0);
    loop {
        let mut parts = left.components();
        let Some(part) = parts.next() else { return here(&reached) };
        let mut rest = parts.as_path().to_owned();
        match part {
            Component::ParentDir => drop(reached.pop()),
            Component::CurDir => {}
            part => reached.push(part),
        }
        if let Some(target) = here(&reached).and_then(|path| path.read_link().ok()) {
            links += 1;
            (links <= MOST_LINKS).then(|| reached.pop())?;
            rest = target.join(rest);
        }
        left = rest;
    }
}

#[test]
fn a_link_leads_where_it_would_inside() {
    let outer = tempfile::tempdir().unwrap();
    let work = outer.path().join("folder");
    std::fs::create_dir_all(work.join("a")).unwrap();
    for (link, target) in [
        ("near", "a/file"),
        ("whole", "/work/a"),
        ("up", "../secret"),
        ("out", "/etc/passwd"),
        ("round", "round"),
    ] {
        std::os::unix::fs::symlink(target, work.join(link)).unwrap();
    }
    let find = |path: &str| resolve(&work, &Path::new(inside::WORK).join(path));
    assert_eq!(
        [find("near"), find("whole/file"), find("whole/../near")],
        [(); 3].map(|()| Some(work.join("a/file")))
    );
    assert_eq!(
        [find("up"), find("out"), find("round"), find("../secret")],
        [None, None, None, None]
    );
}
