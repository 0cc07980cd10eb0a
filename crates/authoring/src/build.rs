//! From a source tree to the files that a static host serves. It reads no clock and no network,
//! so the same tree gives the same bytes.

mod output;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::mpsc;

use runbooks_catalog::index::{self, Index};
use runbooks_catalog::registry::{Kind, Listing, Registry};
use runbooks_catalog::source::{Folder, Source};
use runbooks_catalog::{Client, Entry, Stamps, Summary, Terms, builtin, files};
use runbooks_record::{Code, Problem, limits};
use serde::Serialize;

use crate::site::Catalog;
use crate::{Emit, site, spec};

#[derive(Debug, Default, Serialize)]
pub struct Built {
    pub runbooks: usize,
    pub versions: usize,
    pub runners: usize,
    pub warnings: Vec<String>,
    /// A runbook with one is left out, and any other item's page says that it is not valid.
    #[serde(skip)]
    pub faults: Vec<Problem>,
}

/// What some of the folders contribute to the indexes.
#[derive(Default)]
struct Listed {
    every: Vec<Summary>,
    latest: Vec<Summary>,
    warnings: Vec<String>,
    faults: Vec<Problem>,
}

/// Builds beside `out` and then swaps, so that a failed build leaves the last one whole.
pub fn build(source: &Source, out: &Path) -> Result<Built, Problem> {
    let out = output::resolve(out).map_err(Problem::file("find", out))?;
    output::check_replaceable(source, &out)?;
    let parent = out.parent().unwrap_or(&out);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".runbooks-build-").permissions(PermissionsExt::from_mode(0o777));
    let staging = fs::create_dir_all(parent).and_then(|()| builder.tempdir_in(parent));
    let staging = staging.map_err(Problem::file("write in", parent))?;
    let (wrote, written) = mpsc::channel();
    let built = render(source, false, &mut Stamps::begin(), &|path, bytes| {
        wrote.send(path.to_owned()).expect("the receiver outlives this");
        let file = staging.path().join(path);
        let in_new_folder = |_| {
            fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| fs::write(&file, bytes))
        };
        fs::write(&file, bytes).or_else(in_new_folder).map_err(Problem::file("write", &file))
    })?;
    if let Some(fault) = built.faults.first() {
        return Err(fault.clone());
    }
    output::write_manifest(staging.path(), written.try_iter().collect())
        .and_then(|()| output::swap(staging.path(), &out))
        .map_err(Problem::file("replace", &out))?;
    output::empty(staging.path());
    Ok(built)
}

/// Hands every file of the catalog to `emit`. Only the indexes are held in memory.
/// `stamps` gains what was read outside [`Stamps::of_tree`].
/// One that `is_served` links to the console, and lists `std`, whose files [`render_built_in`] gives.
pub fn render(
    source: &Source,
    is_served: bool,
    stamps: &mut Stamps,
    emit: Emit<'_>,
) -> Result<Built, Problem> {
    let catalog = Catalog { name: source.name(), is_served };
    let folders = source.folders()?;
    let workers = std::thread::available_parallelism().map_or(1, usize::from);
    let shares: Vec<Listed> = std::thread::scope(|scope| {
        let shares = folders.chunks(folders.len().div_ceil(workers).max(1));
        let running: Vec<_> = shares
            .map(|share| scope.spawn(|| render_folders(source, catalog, share, emit)))
            .collect();
        running
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let mut all = Listed::default();
    for share in shares {
        let Listed { every, latest, warnings, faults } = share;
        all.faults.extend(faults);
        all.every.extend(every);
        all.latest.extend(latest);
        all.warnings.extend(warnings);
    }
    let listings = render_registry(source, catalog, stamps, &mut all, emit)?;
    let (runbooks, versions) = (all.latest.len(), all.every.len());
    let has_own_std = all.latest.iter().any(|it| it.reference.publisher == builtin::PUBLISHER);
    let mut unlisted = if has_own_std { Vec::new() } else { builtin::summaries() };
    if is_served && !has_own_std {
        all.latest.append(&mut unlisted);
        let every = builtin::references().filter_map(|reference| builtin::summary(&reference));
        all.every.extend(every.map(|summary| Summary { keywords: String::new(), ..summary }));
    }
    all.latest.sort_by(|one, other| one.reference.cmp(&other.reference));
    let terms = Terms::among(&all.latest, &listings, &unlisted);
    emit("v1/search-terms.json", &serde_json::to_vec(&terms).expect("its keys are strings"))?;
    for (path, records, artifacts) in [
        (index::INDEX, &all.every, Vec::new()),
        (index::SEARCH_INDEX, &all.latest, listings.clone()),
    ] {
        let (name, records) = (source.name().into(), records.iter().collect());
        let index = Index { schema: 1, name, records, artifacts };
        let json = serde_json::to_vec(&index).expect("an index has string keys");
        if json.len() > limits::INDEX_BYTES {
            return Err(Code::Limit
                .because(format!("{path} is past the limit of 64 MiB"), "split the catalog"));
        }
        emit(path, &json)?;
    }
    spec::emit(catalog, emit)?;
    site::front(catalog, &all.latest, &listings, emit)?;
    let runners = listings.iter().filter(|listing| listing.is_runner()).count();
    Ok(Built { runbooks, versions, runners, warnings: all.warnings, faults: all.faults })
}

fn render_registry(
    source: &Source,
    catalog: Catalog<'_>,
    stamps: &mut Stamps,
    all: &mut Listed,
    emit: Emit<'_>,
) -> Result<Vec<Listing>, Problem> {
    let mut client = Client::for_author(Some(source));
    let mut registry = Registry::new(source.root(), &mut client);
    let items = registry.all(&Kind::ALL)?;
    registry.stamp_servers(stamps);
    // Runners come first, and a fault of theirs may be only the echo of another's.
    all.faults.extend(items.iter().rev().filter_map(|item| item.fault()));
    all.warnings.extend(items.iter().filter_map(|item| {
        let catch = item.catches().next()?;
        Some(format!("{item} is published with an open screening finding: {}", catch.message))
    }));
    let listings = Vec::from_iter(items.iter().filter_map(|item| Listing::of(item)));
    site::registry(catalog, &items, &listings, emit).map(|()| listings)
}

fn render_folders(
    source: &Source,
    catalog: Catalog<'_>,
    folders: &[Folder],
    emit: Emit<'_>,
) -> Listed {
    let (mut client, mut listed) = (Client::for_author(Some(source)), Listed::default());
    for folder in folders {
        if let Err(fault) = render_folder(source, catalog, folder, &mut client, &mut listed, emit) {
            listed.faults.push(fault);
        }
    }
    listed
}

fn render_folder(
    source: &Source,
    catalog: Catalog<'_>,
    folder: &Folder,
    client: &mut Client,
    listed: &mut Listed,
    emit: Emit<'_>,
) -> Result<(), Problem> {
    let versions = folder.versions()?;
    let entries = versions.iter().map(|version| folder.published(client, version));
    let entries = entries.collect::<Result<Vec<Entry>, _>>()?;
    let version = |entry: &&Entry| entry.record.runbook().version.clone();
    let standing = entries.iter().filter(|entry| entry.remarks.withdrawn.is_none());
    let Some(latest) =
        index::latest(standing, version).or_else(|| index::latest(&entries, version))
    else {
        listed.warnings.push(format!(
            "{} has no published version, and was left out",
            folder.path().display()
        ));
        return Ok(());
    };
    source.check_publisher(&latest.record.runbook().publisher)?;
    render_versions(catalog, &entries, latest, listed, emit)
}

/// The files of one runbook of `std`, for the served catalog that has this `name`.
pub fn render_built_in(name: &str, slug: &str, emit: Emit<'_>) -> Result<(), Problem> {
    let (mut client, mut references) = (
        Client::for_author(None),
        Vec::from_iter(builtin::references().filter(|it| it.slug == slug)),
    );
    references.sort();
    let entries = references
        .iter()
        .map(|reference| client.get(reference, None))
        .collect::<Result<Vec<_>, _>>()?;
    let Some(latest) = index::latest(&entries, |entry| entry.record.runbook().version.clone())
    else {
        return Ok(());
    };
    render_versions(
        Catalog { name, is_served: true },
        &entries,
        latest,
        &mut Listed::default(),
        emit,
    )
}

fn render_versions(
    catalog: Catalog<'_>,
    entries: &[Entry],
    latest: &Entry,
    listed: &mut Listed,
    emit: Emit<'_>,
) -> Result<(), Problem> {
    for entry in entries {
        let (summary, json) = (Summary::of(entry), files::json(&entry.to_json()));
        emit(&summary.path, &json)?;
        if let Some(proof) = entry.proof() {
            emit(&index::rehearsals_path(&summary.reference), &proof)?;
        }
        if std::ptr::eq(entry, latest) {
            emit(&index::latest_path(&summary.reference.name()), &json)?;
            listed.latest.extend(summary.withdrawn.is_none().then(|| summary.clone()));
        }
        if let Some(catch) = entry.standing.open.first() {
            listed
                .warnings
                .push(format!("{} is published at trust T0: {}", summary.reference, catch.message));
        }
        listed.every.push(Summary { keywords: String::new(), ..summary });
    }
    site::runbook(catalog, entries, latest, emit)
}
