//! A remote with the repository `shop`, and package registries, for the example catalog in `tree/`.

use std::path::Path;

use serde_json::{Value, json};

use super::stage::{Server, Stage, log, shell};
use crate::support::Fixture;

pub(super) const TOKEN: &str = "dummy-forge-credential";
pub(crate) const BUMP: &str = "runner run dependency-bump --catalog tree --as olive --json";
const GIT: &str = "export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=dev GIT_COMMITTER_NAME=dev EMAIL=dev@example.com";

pub(crate) struct Forge<'f> {
    f: &'f Fixture,
    server: Server,
}

impl<'f> Forge<'f> {
    pub(crate) fn start(f: &'f Fixture) -> Self {
        let (script, login) = (
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/runners/forge.py"),
            format!("bot:{TOKEN}"),
        );
        let forge = Self { f, server: Server::start(f, &script, &[".", &login]) };
        let url = forge.url();
        f.edit("tree/tools/shop.json", "https://github.com/example", url);
        f.edit("tree/tools/github.json", "https://api.github.com", url);
        let private = |path| json!({"url": format!("{url}/{path}"), "headers": {"Authorization": {"secret": "shop", "as": "basic"}}});
        let packages = json!({"npm": private("npm"), "pypi": private("pypi/simple"), "cargo": private("cargo")});
        f.write(
            "tree/tools/packages.json",
            json!({"name": "packages", "packages": packages}).to_string(),
        );
        let secret = f.write("forge.secret", login);
        f.policy(&format!("allow: ['gateway:*', 'cli:*', 'secret:*', exec:any]\nsecrets: {{shop: {{file: {secret:?}}}, github: {{file: {secret:?}}}}}"));

        let manifest = json!({"name": "shop", "scripts": {"test": "./bin/check"}, "dependencies": {"greeting": "^1.0.0"}});
        let locked = json!({"version": "1.0.0", "resolved": format!("{url}/npm/greeting/-/greeting-1.0.0.tgz")});
        let lock = json!({"name": "shop", "lockfileVersion": 3, "packages": {"": manifest, "node_modules/greeting": locked}});
        f.write("shop/package.json", format!("{manifest:#}\n"));
        f.write("shop/package-lock.json", format!("{lock:#}\n"));
        f.write("shop/.gitignore", "node_modules/\n*.log\n!wanted.log\n");
        f.write("shop/docs/guide.md", "A guide.\n");
        f.write(
            "shop/bin/check",
            "#!/usr/bin/node\nrequire('assert').match(require('greeting'), /^hello/);\n",
        );
        forge.git("cd shop && chmod +x bin/check && ln -s docs/guide.md README && git init -q -b main . && git add -A
            git commit -qm Open && git tag v1 && git clone -q --bare . ../shop.git");
        forge
    }

    pub(super) fn url(&self) -> &str {
        &self.server.url
    }

    /// Runs a script with a git that has no settings of this machine's.
    #[track_caller]
    pub(super) fn git(&self, script: &str) -> String {
        shell(self.f, &format!("set -e; {GIT}; {script}")).trim_end().into()
    }

    /// The remote's, but for `main`.
    pub(crate) fn branches(&self) -> Vec<String> {
        let all = self.git("git -C shop.git for-each-ref --format='%(refname:short)' refs/heads");
        all.lines().filter(|name| *name != "main").map(String::from).collect()
    }

    /// Of the one branch that was pushed.
    #[track_caller]
    pub(crate) fn pushed_diff(&self) -> String {
        let [branch] = &self.branches()[..] else { panic!("{:?}", self.branches()) };
        assert_eq!(self.git(&format!("git -C shop.git rev-list --count main..{branch}")), "1");
        self.git(&format!("git -C shop.git diff main {branch}"))
    }

    /// As the open gate of `run` has it.
    pub(crate) fn shown_diff(&self, run: &str) -> String {
        let report = self.f.cli(&format!("report {run} --json")).json();
        report["gate"]["changes"]["diff"].as_str().unwrap().trim_end().into()
    }

    pub(super) fn requests(&self) -> Vec<Value> {
        log(self.f, "forge.log")
    }
}

impl Stage {
    /// Has `probe` follow `steps` in a checkout of `shop`.
    pub(super) fn check_out(&self, steps: &str) -> &Self {
        self.f.publish("steps", "", &format!("{steps}\n  - {{id: done, end: success}}"));
        self.declare(json!({
            "runbook": "acme/steps@1.0.0", "workspace": {"system": "shop", "revision": "main"},
            "allowedTools": ["gateway:shop.read", "gateway:shop.propose", "gateway:packages.read"],
        }))
    }
}

/// A turn in which the model runs `script` in the checkout, and fails at its first error.
pub(super) fn in_repo(script: &str) -> Value {
    super::stage::bash(&format!("set -e; cd repo; {script}"))
}

/// A step for the model, which holds no scope.
pub(super) fn task(id: &str) -> String {
    format!("\n  - {{id: {id}, agent: Work., risk: read-only}}")
}

/// `more` are further fields.
pub(super) fn propose(more: &str) -> String {
    let tool = "tool: {name: shop__propose, args: {branch: fix, message: Fix it}}";
    format!(
        "\n  - {{id: propose, risk: reversible, capabilities: [gateway:shop.propose], {tool}, {more}}}"
    )
}
