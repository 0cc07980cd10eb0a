//! Links within the repository.

use std::path::Path;

use super::Page;
use super::page::repository;

/// As GitHub names a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
    let from = Path::new(&page.name);
    let file = if file.is_empty() { from.into() } else { from.with_file_name(file) };
    let file = file.to_str().unwrap();
    repository(file).exists()
        && (wanted.is_empty() || Page::read(file).headings.iter().any(|it| anchor(it) == wanted))
}

#[test]
fn links_and_anchors_resolve() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let local = page.links.iter().filter(|link| !link.starts_with("https://"));
        let dead = local.filter(|link| !leads_somewhere(&page, link));
        broken.extend(dead.map(|link| format!("{}: {link}", page.name)));
    }
    assert_eq!(broken, [""; 0]);

    let readme = Page::read("README.md");
    assert!(leads_somewhere(&readme, "docs/agents.md#supervise---contain"));
    assert!(!leads_somewhere(&readme, "docs/agents.md#absent"));
    assert!(!leads_somewhere(&readme, "docs/absent.md"));
}

#[test]
fn the_readme_lists_every_page() {
    let links = Page::read("README.md").links;
    let unlisted = Page::all().skip(1).map(|page| page.name).filter(|name| !links.contains(name));
    assert_eq!(unlisted.collect::<Vec<_>>(), [""; 0]);
}
