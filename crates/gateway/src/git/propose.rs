//! `propose`: one commit of the tree that was judged, on a branch that does not exist yet.
//!
//! The same call in the same run gives the same commit. So the remote can always tell whether a
//! push arrived, and sending it again does no harm.

use std::time::Duration;

use rmcp::model::{CallToolResult, JsonObject};
use serde_json::{Value, json};

use super::Repository;
use crate::{CallError, Workspace, outcome};

const PUSHES: u32 = 3;
const BETWEEN_PUSHES: Duration = Duration::from_secs(1);

enum Pushed {
    Arrived,
    Refused(String),
    /// No answer came.
    Lost(String),
}

impl Repository {
    /// `arguments` have passed the tool's check.
    pub(crate) async fn propose(
        &self,
        tree: Option<&str>,
        arguments: &JsonObject,
    ) -> Result<CallToolResult, CallError> {
        let absent = || {
            CallError::NotMade(
                "only a Runner whose `workspace` is this system has changes to propose".into(),
            )
        };
        let (workspace, tree) = self.workspace.as_deref().zip(tree).ok_or_else(absent)?;
        let [branch, message] = ["branch", "message"]
            .map(|name| arguments.get(name).and_then(Value::as_str).unwrap_or_default());
        let branch = self.git.branch(branch);
        let (base, commit) = match workspace.commit(tree, message, self.git.author.as_deref()).await
        {
            Ok(made) => made,
            Err(why) => return Ok(outcome::result(Err(why))),
        };
        // An agent that proposes `lint` every night must not fail on the second.
        let spare = format!("{branch}-{commit:.7}");
        for branch in [&branch, &spare] {
            if let Some(pushed) = self.push_new(workspace, branch, &commit).await? {
                let done = json!({"branch": branch, "commit": commit, "base": base});
                return Ok(outcome::result(pushed.map(|()| done.to_string())));
            }
        }
        Ok(outcome::result(Err(format!(
            "`{branch}` and `{spare}` exist, and are never overwritten"
        ))))
    }

    /// Gives nothing if the branch is there with another commit.
    async fn push_new(
        &self,
        workspace: &Workspace,
        branch: &str,
        commit: &str,
    ) -> Result<Option<Result<(), String>>, CallError> {
        let (name, mut lost) = (format!("refs/heads/{branch}"), None::<String>);
        for pushes in 0..=PUSHES {
            match (self.look(workspace, &name).await, &lost) {
                (Ok(Some(there)), _) if there == commit => return Ok(Some(Ok(()))),
                (Ok(Some(_)), _) => return Ok(None),
                (Err(why), None) => return Err(CallError::NotMade(why)),
                (Ok(None), _) if pushes < PUSHES => {
                    match self.push(workspace, &name, commit).await {
                        Pushed::Arrived => return Ok(Some(Ok(()))),
                        Pushed::Refused(why) if lost.is_none() => return Ok(Some(Err(why))),
                        // It may have been refused because the earlier one has landed after all.
                        Pushed::Refused(why) | Pushed::Lost(why) => lost = Some(why),
                    }
                }
                _ => {}
            }
            tokio::time::sleep(BETWEEN_PUSHES * pushes).await;
        }
        let why = lost.unwrap_or_default();
        Err(CallError::Lost(format!(
            "see whether the remote has `{branch}` at {commit}. Git said: {why}"
        )))
    }

    /// The commit that the remote's branch is at.
    async fn look(&self, workspace: &Workspace, name: &str) -> Result<Option<String>, String> {
        let listed = self
            .remote
            .run(&workspace.git_dir(), &["ls-remote"], &[name], self.patience)
            .await?
            .success()?;
        let listed = String::from_utf8_lossy(&listed);
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .find(|(_, it)| *it == name)
            .map(|(id, _)| id.into()))
    }

    async fn push(&self, workspace: &Workspace, name: &str, commit: &str) -> Pushed {
        // A lease on no value means that the branch must not exist. A plain push would move one forward.
        let only_new = format!("--force-with-lease={name}:");
        let (verb, refspec) = (["push", "--porcelain", &only_new], format!("{commit}:{name}"));
        let output =
            match self.remote.run(&workspace.git_dir(), &verb, &[&refspec], self.patience).await {
                Ok(output) if output.has_succeeded => return Pushed::Arrived,
                Ok(output) => output,
                Err(why) => return Pushed::Lost(why),
            };
        let status = String::from_utf8_lossy(&output.stdout);
        let verdict = status
            .lines()
            .filter_map(|line| line.split('\t').nth(2))
            .find(|it| it.contains("rejected]"));
        match verdict {
            Some(verdict) => Pushed::Refused(format!("{verdict}\n{}", output.complaint)),
            // A push begins by asking leave, as a read does. Refused there, nothing has been sent.
            None if !self.may_push(workspace, &refspec).await
                && self.look(workspace, name).await == Ok(None) =>
            {
                Pushed::Refused(output.complaint)
            }
            None => Pushed::Lost(output.complaint),
        }
    }

    async fn may_push(&self, workspace: &Workspace, refspec: &str) -> bool {
        let tried = self
            .remote
            .run(&workspace.git_dir(), &["push", "--dry-run"], &[refspec], self.patience)
            .await;
        !tried.is_ok_and(|output| !output.has_succeeded)
    }
}
