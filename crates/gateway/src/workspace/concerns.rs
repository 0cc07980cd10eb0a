//! What an approver must not miss in a proposal.

use std::collections::BTreeSet;

use runbooks_record::text;

/// At the top of a repository: the folders that a CI service reads, and how its files' names start.
const CI_FOLDERS: [&str; 15] = [
    ".github/workflows",
    ".github/actions",
    ".gitlab",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".tekton",
    ".teamcity",
    ".semaphore",
    ".azure-pipelines",
    ".builds",
    ".ci",
    "ci",
];
const CI_FILES: [&str; 13] = [
    ".gitlab-ci.",
    "jenkinsfile",
    "azure-pipelines",
    "bitbucket-pipelines.",
    ".drone.",
    ".woodpecker.",
    ".travis.",
    ".cirrus.",
    "appveyor.",
    ".appveyor.",
    "cloudbuild.",
    "buildspec.",
    "codeowners",
];
const REGISTRY: [&str; 9] = [
    "catalog.yaml",
    "runbooks",
    "runners",
    "triggers",
    "skills",
    "agents",
    "commands",
    "tools",
    "sandboxes",
];
const NAMED: usize = 5;

/// `all` is every path of the repository, before and after.
pub(super) fn hazards<'a>(
    touched: impl Iterator<Item = &'a str>,
    all: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let (touched, catalogs) =
        (Vec::from_iter(touched), BTreeSet::from_iter(all.filter_map(catalog_of)));
    // Below the top, the rest of a catalog's folder is its servers' source.
    let is_registry = |path: &str| {
        catalogs.iter().any(|root| match path.strip_prefix(root) {
            Some(rest) => {
                !root.is_empty() || rest.split('/').next().is_some_and(|it| REGISTRY.contains(&it))
            }
            None => false,
        })
    };
    let listed = |is_such: &dyn Fn(&str) -> bool| {
        some_of(touched.iter().copied().filter(|path| is_such(path)))
    };
    let ci = listed(&is_ci).map(|files| format!("it changes CI, which may run with the repository's secrets as soon as this is pushed: {files}"));
    let registry = listed(&is_registry)
        .map(|files| format!("it changes the Registry, which says what Runners may do: {files}"));
    ci.into_iter().chain(registry).collect()
}

fn is_ci(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    // A link or a file in the place of a folder above one changes it too.
    let overlaps = |folder: &&str| {
        [(&*path, *folder), (folder, &path)]
            .iter()
            .any(|(inner, outer)| format!("{inner}/").starts_with(&format!("{outer}/")))
    };
    CI_FOLDERS.iter().any(overlaps)
        || CI_FILES.iter().any(|start| text::file_name(&path).starts_with(start))
}

/// The folder, with its slash, that this file shows to be a catalog.
fn catalog_of(path: &str) -> Option<&str> {
    let parts = Vec::from_iter(path.rsplit('/').take(4));
    let depth = match parts[..] {
        ["runner.json", _, "runners", ..] => 3,
        ["runbook.yaml", _, _, "runbooks"] => 4,
        _ => return None,
    };
    Some(&path[..path.len() + 1 - parts[..depth].iter().map(|part| part.len() + 1).sum::<usize>()])
}

/// Each line of content in a diff starts with a sign or a space, so none can pass for these.
pub(super) fn cautions(diff: &[u8]) -> Vec<String> {
    let count = |is_such: fn(&[u8]) -> bool| {
        diff.split(|&byte| byte == b'\n').filter(|line| is_such(line)).count()
    };
    let is_link = |line: &[u8]| {
        (line.starts_with(b"new ") || line.starts_with(b"index ")) && line.ends_with(b" 120000")
    };
    let all = [
        (
            count(|line| line.starts_with(b"Binary files ")),
            "files that are not text, whose content is not shown",
        ),
        (count(is_link), "symbolic links, shown with mode 120000 and where they lead"),
        (
            count(|line| str::from_utf8(line).is_err()),
            "lines that are not UTF-8, which are not shown exactly",
        ),
    ];
    all.into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("it has {what}: {count}"))
        .collect()
}

fn some_of<'a>(paths: impl Iterator<Item = &'a str>) -> Option<String> {
    let paths = Vec::from_iter(paths);
    let (shown, rest) = paths.split_at(paths.len().min(NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!shown.is_empty()).then(|| text::shell_line(shown) + &more)
}

#[test]
fn ci_and_a_catalog_are_told_from_their_neighbours() {
    let count = |path, all: &[&'static str]| hazards([path].into_iter(), all.iter().copied()).len();
    for (path, expected) in [
        (".github/workflows/a.yml", 1),
        (".github", 1),
        ("app/Jenkinsfile", 1),
        (".github/FUNDING.yml", 0),
        ("city.rs", 0),
        ("", 0),
    ] {
        assert_eq!(count(path, &[]), expected, "{path}");
    }
    let (at_top, below) = (["runners/a/runner.json"], ["ops/runbooks/acme/a/runbook.yaml"]);
    assert_eq!(
        [
            count("tools/git.json", &at_top),
            count("src/main.rs", &at_top),
            count("tools/build.sh", &[])
        ],
        [1, 0, 0]
    );
    assert_eq!(
        [
            count("ops/servers/a.py", &below),
            count("tools/build.sh", &below),
            count("opsx/a", &below)
        ],
        [1, 0, 0]
    );
}
