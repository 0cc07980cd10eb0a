//! `step`: an agent asks for the current step, or says that it has finished its own.

use runbooks_agent::socket::Socket;
use runbooks_guest::step::Outside;
use runbooks_record::Code;
use runbooks_supervisor::Finish;
use serde::Serialize;

use crate::cli::{Format, Stepping};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

pub(super) fn step(asked: Stepping) -> Result<Exit, Failure> {
    let outside = Outside::find().filter(|_| asked.socket.is_none());
    if let Some(command) = &asked.run {
        return run(outside, command, asked.format);
    }
    let finish = Finish { values: super::decide::captured(asked.set), failed: asked.failed };
    let briefing = match outside {
        Some(outside) if asked.status => outside.status(),
        Some(outside) => outside.step(&finish),
        None => {
            let socket = Socket::find(asked.socket).map_err(|why| {
                unanswered(why, "name the socket that `runbooks supervise` shows")
            })?;
            if asked.status { socket.status() } else { socket.step(finish) }
        }
    };
    let briefing = briefing.map_err(|why| unanswered(why, ""))?;
    print(&briefing, &briefing.text, asked.format);
    Ok(match briefing.rejected {
        true => Exit::Failed,
        false => briefing.outcome.map_or(Exit::Success, Exit::from),
    })
}

fn run(outside: Option<Outside>, command: &str, format: Format) -> Result<Exit, Failure> {
    let outside = outside.ok_or_else(|| {
        Failure::usage("`--run` is for an agent in a Sandbox", "run the command itself")
    })?;
    let reply = outside.run(command).map_err(|why| unanswered(why, ""))?;
    print(&reply, &reply.text, format);
    Ok(if reply.is_error { Exit::Failed } else { Exit::Success })
}

fn print(whole: &impl Serialize, text: &str, format: Format) {
    if format.json {
        ui::print_json(whole);
    } else {
        let mut page = Page::stdout();
        page.block(Tone::Plain, "", text);
        page.print();
    }
}

fn unanswered(why: String, fix: &str) -> Failure {
    Failure { exit: Exit::Refused, ..Failure::new(Code::Run, why, fix) }
}
