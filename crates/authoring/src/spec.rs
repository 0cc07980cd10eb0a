//! What a catalog says about itself: the specification, the schemas and `llms.txt`.

use runbooks_catalog::index::Index;
use runbooks_catalog::{Summary, files};
use runbooks_record::{Problem, schema, text, tools};
use runbooks_screen as screen;

use crate::site::Catalog;
use crate::{Emit, site};

const PAGES: [(&str, &str); 3] = [
    ("api", include_str!("../spec/api.md")),
    ("execution-contract", include_str!("../spec/execution-contract.md")),
    ("agents", include_str!("../spec/agents.md")),
];

pub(crate) fn emit(catalog: Catalog<'_>, emit: Emit<'_>) -> Result<(), Problem> {
    let injection = screen::page();
    for (name, markdown) in PAGES.into_iter().chain([("injection", &*injection)]) {
        emit(&format!("spec/v1/{name}.md"), markdown.as_bytes())?;
        site::spec_page(catalog, name, markdown, emit)?;
    }
    emit("spec/v1/injection", injection.as_bytes())?;
    emit("spec/v1/conformance.json", include_bytes!("../spec/conformance.json"))?;
    emit("v1/schemas/runbook.json", &files::json(&runbooks_record::schemas::runbook()))?;
    emit(
        "v1/schemas/rehearsals.json",
        &files::json(&schema::of::<runbooks_record::rehearsal::Rehearsals>()),
    )?;
    emit("v1/schemas/runner.json", &files::json(&runbooks_record::schemas::runner()))?;
    emit("v1/schemas/trigger.json", &files::json(&runbooks_record::schemas::trigger()))?;
    emit("v1/schemas/sandbox.json", &files::json(&runbooks_record::schemas::sandbox()))?;
    emit("v1/schemas/tools.json", &files::json(&tools::schema()))?;
    emit("v1/schemas/index.json", &files::json(&schema::of::<Index<Summary>>()))?;
    emit("llms.txt", for_agents(catalog.name).as_bytes())
}

fn for_agents(catalog: &str) -> String {
    // On one line, the name cannot add a section of its own.
    let name = catalog.split_whitespace().collect::<Vec<_>>().join(" ");
    include_str!("../spec/llms.txt").replace("CATALOG_NAME", &text::escape(&name))
}
