//! `mcp`.

mod here;
mod served;

use std::path::Path;
use std::sync::Arc;

use runbooks_agent::mcp::{Listener, Mcp, OpenCatalog, Starter, new_token};
use runbooks_agent::socket::Socket;
use runbooks_catalog::{files, systems};
use runbooks_gateway::Place;
use runbooks_record::Code;
use runbooks_runtime::{Environment, credentials};

use self::here::Here;
use self::served::Served;
use super::remote::Remote;
use crate::cli::{McpRequest, Service};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

const TOKEN_VARIABLE: &str = "RUNBOOKS_MCP_TOKEN";

pub(super) fn serve(request: McpRequest) -> Result<Exit, Failure> {
    let McpRequest { socket, mut catalogs, server, listen, token_file } = request;
    let remote = Remote::asked(&Service { server, token_file: None })?;
    catalogs.catalog = catalogs.catalog.or(remote.as_ref().map(|it| it.url().into()));
    let http = match listen {
        Some(address) => Some((
            Listener::bind(&address).map_err(|why| why.coded(Code::Usage))?,
            token(token_file.as_deref())?,
        )),
        None => None,
    };
    // A fault in the policy is for the operator to hear now, not for the model later.
    let (policy, _) = super::load::client(&catalogs)?;
    // Only a folder that the operator named may say which programs to start.
    let folder = catalogs.catalog.clone().filter(|place| Path::new(place).is_dir());
    let systems = folder.as_ref().map(|root| systems::load(root.as_ref())).transpose()?;
    let here = Arc::new(Here::new(catalogs.clone()));
    let starter: Arc<dyn Starter> = match remote {
        Some(remote) => Arc::new(Served(remote)),
        None => here.clone(),
    };
    let catalog: OpenCatalog = Box::new(move || {
        let opened = super::load::client(&catalogs);
        opened.map(|(_, client)| client).map_err(|why| why.problem)
    });
    let (mut systems, folder) = (systems.unwrap_or_default(), folder.unwrap_or_default());
    // Those are for a Runner's agent. This one has `start_runbook`.
    systems.retain(|system| system.runbooks().is_none() && system.packages().is_none());
    let home = super::home()?;
    let env = Environment::of_this_process();
    let credentials = credentials(&policy, &home, &env, &systems)?;
    // That makes the home's folders, which a server with nothing to proxy has no need of.
    let mut hidden = if systems.is_empty() {
        Vec::new()
    } else {
        runbooks_runtime::hidden(&home, &policy, None)
    };
    hidden.extend(token_file.iter().flat_map(std::path::absolute));
    let (scratch, ssh_keys) = (&home.scratch_folder(), &runbooks_runtime::ssh_keys(&env));
    let place =
        Place { catalog: folder.as_ref(), scratch, hidden: &hidden, ssh_keys, workspace: None };
    let mcp =
        Mcp::open(socket.map(Socket), starter, catalog, &systems, &place, &credentials, home)?;
    let served = match http {
        Some((listener, token)) => {
            ui::print_raw(&format!("{}\n", listener.url()));
            mcp.serve_http(listener, &token)
        }
        None => mcp.serve_stdio(),
    };
    here.leave();
    served.map(|()| Exit::Success).map_err(stopped)
}

fn token(file: Option<&Path>) -> Result<String, Failure> {
    let given = match (file, std::env::var_os(TOKEN_VARIABLE)) {
        (Some(file), _) => files::read(file)?,
        (None, Some(token)) => token.into_encoded_bytes(),
        (None, None) => {
            let (token, mut page) = (new_token().map_err(stopped)?, Page::stderr());
            page.span(Tone::Plain, &format!("token: {token}")).end();
            page.print();
            return Ok(token);
        }
    };
    match given.trim_ascii() {
        token if !token.is_empty() && token.iter().all(u8::is_ascii_graphic) => {
            Ok(String::from_utf8_lossy(token).into())
        }
        _ => Err(Failure::usage(
            "the token is not one word of ASCII",
            format!("mend it, or give neither --token-file nor {TOKEN_VARIABLE} to have one made"),
        )),
    }
}

fn stopped(why: std::io::Error) -> Failure {
    Failure::new(Code::Listen, format!("cannot serve: {why}"), "start it again")
}
