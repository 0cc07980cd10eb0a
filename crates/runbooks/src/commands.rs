//! One module for each group of commands.

mod approver;
mod author;
mod backup;
mod browse;
pub(crate) mod choose;
mod decide;
mod diff;
mod doctor;
mod explain;
mod export;
mod fix;
mod fleet;
mod govern;
mod history;
mod hook;
mod import;
mod init;
mod journal;
mod list;
mod load;
mod man;
mod mcp;
mod plan;
mod rehearse;
mod remote;
mod review;
mod run;
mod runner;
mod serve;
mod step;
mod supervise;
mod token;
mod undo;
mod usage;
mod validate;
mod verify;

use runbooks_runtime::{Environment, Home, Runs};
use runbooks_supervisor::Answer;

use self::remote::Remote;
use crate::cli::{Approver, CatalogCommand, Command, RunnerCommand, Store, TakingUp};
use crate::failure::{Exit, Failure};

pub(crate) fn dispatch(command: Command) -> Result<Exit, Failure> {
    match command {
        Command::Run { request, words, service, following } => {
            match Remote::asked(&service).map_err(Failure::refused)? {
                Some(remote) => remote::run(&remote, request, &words, &following),
                None => run::run(request, &words, &following),
            }
        }
        Command::Resume(TakingUp { run, changed, place, person, following }) => {
            match Remote::named(&place.reach, &place.store).map_err(Failure::refused)? {
                Some(remote) => remote::resume(&remote, &run, &person, &following),
                None => run::resume(&place.store, &run, person.name(), &changed, &following),
            }
        }
        Command::Undo(TakingUp { run, changed, place, person, following }) => {
            match Remote::named(&place.reach, &place.store).map_err(Failure::refused)? {
                Some(remote) => remote::undo(&remote, &run, &person, &following),
                None => undo::undo(&place.store, &run, person.name(), &changed, &following),
            }
        }
        Command::Supervise { request, following, supervising } => {
            supervise::supervise(&request, &following, &supervising)
        }
        Command::Runner(command) => runners(command),
        Command::Plan { request, payload, format } => {
            plan::plan(&request, payload.as_deref(), format)
        }
        Command::Test { from: Some(run), store, .. } => rehearse::from_run(&store, &run),
        Command::Test { paths, require_coverage, format, .. } => {
            rehearse::test(&paths, require_coverage, format)
        }
        Command::Import(request) => import::import(&request),
        Command::Explain { line, format } => explain::explain(&line, format),
        Command::Runs { children, place, format } => list::runs(&place, children, format),
        Command::Export(exporting) => export::export(&exporting),
        Command::Report(reporting) => history::report(&reporting),
        Command::Verify(verifying) => verify::verify(&verifying),
        Command::Abort { run, place, person, reason, format } => {
            history::abort(&place, &run, &person, reason, format)
        }
        Command::Approve(deciding) => decide::decide(&deciding, |_| Ok(Answer::Approve)),
        Command::Deny { deciding, reason } => {
            decide::decide(&deciding, |_| Ok(Answer::Deny { reason }))
        }
        Command::Resolve { deciding, resolution } => {
            decide::decide(&deciding, |run| decide::resolution(run, resolution))
        }
        Command::Approver(Approver::Add { name, key }) => approver::add(&name, &key),
        Command::Step(asked) => step::step(asked),
        Command::Hook(hooking) => hook::hook(hooking),
        Command::Mcp(request) => mcp::serve(request),
        Command::Doctor(format) => doctor::doctor(format),
        Command::Catalog(command) => catalog(command),
        Command::Serve(serving) => serve::serve(serving),
        Command::Backup { file, database } => backup::backup(&file, database.as_deref()),
        Command::Token(command) => token::token(command),
        Command::Completions { shell } => Ok(usage::completions(shell)),
        Command::Man => Ok(man::man()),
    }
}

fn runners(command: RunnerCommand) -> Result<Exit, Failure> {
    match command {
        RunnerCommand::Run { slug, catalog, expect_hash, terms, reach, following } => {
            match Remote::named(&reach, &terms.store).map_err(Failure::refused)? {
                Some(remote) => remote::trigger(&remote, &slug, expect_hash, &terms, &following),
                None => runner::run(&slug, &catalog, expect_hash, &terms, &following),
            }
        }
        RunnerCommand::List { catalog, place, format } => fleet::list(&catalog, &place, format),
        RunnerCommand::Stop { which, catalog, reason, place, person, format } => {
            fleet::stop(&which, &catalog, &place, &person, reason.as_deref(), format)
        }
        RunnerCommand::Start { which, catalog, place, format } => {
            fleet::start(&which, &catalog, &place, format)
        }
    }
}

fn catalog(command: CatalogCommand) -> Result<Exit, Failure> {
    match command {
        CatalogCommand::Search { words, runnable, allow, catalogs, format } => {
            browse::search(&words, runnable.then_some(&allow), &catalogs, format)
        }
        CatalogCommand::Show { wanted, format } => browse::show(&wanted, format),
        CatalogCommand::Fetch { wanted, format } => browse::fetch(&wanted, format),
        CatalogCommand::New { name, slug, catalog } => {
            author::new(&catalog, &name, slug.as_deref())
        }
        CatalogCommand::Validate { paths, fix, catalogs, layout, format } => {
            if fix {
                fix::fix(&paths, &catalogs)?;
            }
            validate::validate(&paths, &catalogs, layout, format)
        }
        CatalogCommand::Diff(request) => diff::diff(&request),
        CatalogCommand::Init { dir } => init::init(&dir),
        CatalogCommand::Screen { paths, format } => Ok(validate::screen(&paths, format)),
        CatalogCommand::Publish { path, format } => author::publish(&path, format),
        CatalogCommand::Withdraw { reference, reason, catalog } => {
            author::withdraw(&catalog, &reference, &reason)
        }
        CatalogCommand::Review(reviewing) => review::review(&reviewing),
        CatalogCommand::Upstream { path, format } => author::upstream(&path, format),
        CatalogCommand::Build { dir, out, format } => author::build(&dir, &out, format),
    }
}

fn home() -> Result<Home, Failure> {
    Ok(Home::find(&Environment::of_this_process())?)
}

fn open_runs(store: &Store) -> Result<Runs, Failure> {
    Ok(Runs::open(home()?, Environment::of_this_process(), store.database.as_deref())?)
}
