//! Claude Code's `stream-json` output, as lines for a person.

use std::io::{self, Write};

use runbooks_record::text;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::tools::PREFIX;

/// Characters of a call's input or a failure's reason.
const SHOWN: usize = 500;

/// Prints until the output ends. The error is why the client did not see its work through.
pub(super) async fn follow(output: impl AsyncRead + Unpin) -> Result<(), String> {
    let mut lines = BufReader::new(output).split(b'\n');
    let mut ending = Err("it gave no result".into());
    while let Ok(Some(line)) = lines.next_segment().await {
        let Ok(event) = serde_json::from_slice::<Value>(&line) else {
            show(&String::from_utf8_lossy(&line));
            continue;
        };
        match event["type"].as_str() {
            Some("assistant") => blocks(&event).filter_map(said).for_each(|line| show(&line)),
            Some("user") => blocks(&event)
                .filter(|block| block["type"] == "tool_result")
                .filter_map(said)
                .for_each(|line| show(&line)),
            Some("result") => ending = verdict(&event),
            _ => {}
        }
    }
    ending
}

/// A shell command whole, and any other call by its tool and the start of its input.
pub(super) fn describe(tool: &str, input: &Value) -> String {
    match (tool, input["command"].as_str(), input["file_path"].as_str()) {
        ("Bash", Some(command), _) => command.into(),
        (_, _, Some(file)) if !tool.starts_with(PREFIX) => format!("{tool} {file}"),
        _ => {
            let tool = tool.strip_prefix(PREFIX).unwrap_or(tool);
            format!("{tool} {}", text::excerpt_of(&input.to_string(), SHOWN))
        }
    }
}

fn blocks(event: &Value) -> impl Iterator<Item = &Value> {
    event["message"]["content"].as_array().into_iter().flatten()
}

fn said(block: &Value) -> Option<String> {
    match block["type"].as_str()? {
        "text" => block["text"].as_str().map(String::from),
        "tool_use" => {
            let call = describe(block["name"].as_str()?, &block["input"]);
            Some(format!("> {}", text::excerpt_of(&call, SHOWN)))
        }
        "tool_result" => {
            let (content, sign) =
                (&block["content"], if block["is_error"] == true { '✗' } else { '<' });
            let said = content.as_str().or(content[0]["text"].as_str())?;
            // The Gateway's own results are in the journal already.
            (!said.starts_with("<untrusted-data"))
                .then(|| format!("{sign} {}", text::excerpt_of(said, SHOWN)))
        }
        _ => None,
    }
}

/// An error of the API has the subtype `success` too.
fn verdict(result: &Value) -> Result<(), String> {
    let is_whole = result["stop_reason"].as_str().is_none_or(|why| why == "end_turn");
    if result["subtype"] == "success" && result["is_error"] == false && is_whole {
        return Ok(());
    }
    let reasons = [&result["result"], &result["errors"][0], &result["stop_reason"]];
    let reason = reasons.into_iter().filter_map(Value::as_str).find(|why| !why.is_empty());
    Err(text::excerpt_of(reason.unwrap_or("it gave no reason"), SHOWN))
}

fn show(line: &str) {
    // The work goes on even if nobody is reading.
    let _ = writeln!(io::stdout(), "{}", text::escape(line.trim_end()));
}
