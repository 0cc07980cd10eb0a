//! `serve`.

use runbooks_catalog::files;
use runbooks_catalog::source::Source;
use runbooks_fleet::{News, Server, Settings};
use runbooks_record::Code;

use crate::cli::Serving;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Signals, Tone};

pub(super) fn serve(serving: Serving) -> Result<Exit, Failure> {
    let Serving { catalog, pools, listen, database, workers, grace } = serving;
    // A folder that was named and has other things in it is more likely a slip than a wish for `std` alone.
    if let Some(named) = catalog.as_ref().filter(|it| {
        !it.join("v1").is_dir() && !files::names_in(it).is_ok_and(|all| all.is_empty())
    }) {
        Source::open(named)?;
    }
    let catalog = catalog.unwrap_or(".".into());
    let settings = Settings {
        catalog,
        pools,
        listen,
        database,
        workers: workers.into(),
        grace: grace.length(),
    };
    let server = Server::open(settings, super::home()?, tell)?;
    let signals = Signals::watch()?;
    signals.hold(true);
    ui::print_raw(&format!("http://{}/\n", server.address()));
    let stopped =
        |why| Failure::new(Code::Listen, format!("cannot serve: {why}"), "start it again");
    server.serve(|| signals.received().is_some()).map(|()| Exit::Success).map_err(stopped)
}

fn tell(news: News<'_>) {
    let mut page = Page::stderr();
    match news {
        News::Built(built) => {
            for warning in &built.warnings {
                page.span(Tone::Caution, "warning: ").span(Tone::Plain, warning).end();
            }
            let counts = format!("runbooks: {}, versions: {}", built.runbooks, built.versions);
            page.span(Tone::Good, "built ").span(Tone::Plain, &counts).end();
        }
        News::Broken(problem) => {
            page.problem(Tone::Bad, "error", &problem.message, &problem.fix);
            page.span(Tone::Caution, "serving the rest of the catalog").end();
        }
    }
    page.print();
}
