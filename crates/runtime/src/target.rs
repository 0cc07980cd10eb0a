//! What a program would act on: its cluster, database or cloud account, found as it would find it.
//!
//! Nothing is executed for this. Flags come first, then variables, then the program's own files.

mod postgres;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runbooks_record::document::{self, Content, Node};
use runbooks_record::text;

use crate::surroundings::without_password;
pub(crate) use postgres::may_reconnect;

pub(crate) type Target = BTreeMap<String, String>;

/// How one program is being called.
pub(crate) struct Invocation<'a> {
    pub(crate) env: &'a BTreeMap<String, String>,
    pub(crate) argv: &'a [String],
    pub(crate) cwd: &'a Path,
}

/// Nothing, if we do not know how this program picks its target.
pub(crate) fn of(program: &str, call: &Invocation<'_>) -> Option<Target> {
    let found = match program {
        _ if program == "psql" || program.starts_with("pg_") => postgres::target(program, call)?,
        "kubectl" | "oc" | "helm" | "virtctl" | "flux" => kubernetes(program, call),
        "aws" => vec![
            ("profile", call.choose(&["--profile"], "AWS_PROFILE").or(Some("default".into()))),
            ("region", call.choose(&["--region"], "AWS_REGION").or(call.var("AWS_DEFAULT_REGION"))),
        ],
        "gcloud" | "gsutil" => gcloud(call),
        "az" => vec![(
            "subscription",
            call.flag(&["--subscription"]).or_else(|| azure_subscription(call)),
        )],
        "docker" => {
            let configured = || {
                json(&call.folder("DOCKER_CONFIG", ".docker").join("config.json"))?["currentContext"].as_str().map(str::to_owned)
            };
            vec![
                ("host", call.choose(&["-H", "--host"], "DOCKER_HOST")),
                ("context", call.choose(&["--context"], "DOCKER_CONTEXT").or_else(configured)),
            ]
        }
        _ => return None,
    };
    let shown = |value: String| without_password("", &value).unwrap_or(value);
    Some(found.into_iter().filter_map(|(key, value)| Some((key.into(), shown(value?)))).collect())
}

impl Invocation<'_> {
    fn var(&self, name: &str) -> Option<String> {
        self.env.get(name).filter(|value| !value.is_empty()).cloned()
    }

    /// The last value given to any of `names`.
    fn flag(&self, names: &[&str]) -> Option<String> {
        let words = self.argv.iter().take_while(|word| *word != "--").enumerate();
        let values = words.flat_map(|(n, word)| {
            names.iter().filter_map(move |name| match word.strip_prefix(name)? {
                "" => self.argv.get(n + 1).map(String::as_str),
                rest => rest.strip_prefix('=').or((name.len() == 2).then_some(rest)),
            })
        });
        values.last().map(str::to_owned)
    }

    fn choose(&self, flags: &[&str], variable: &str) -> Option<String> {
        self.flag(flags).or_else(|| self.var(variable))
    }

    /// The path in `variable`, or else `usual` under the home folder.
    fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        let in_home = || Path::new(&self.var("HOME").unwrap_or_default()).join(usual);
        self.cwd.join(self.var(variable).map_or_else(in_home, PathBuf::from))
    }
}

fn kubernetes(program: &str, call: &Invocation<'_>) -> Vec<(&'static str, Option<String>)> {
    let files: Vec<PathBuf> = match call.choose(&["--kubeconfig"], "KUBECONFIG") {
        Some(list) => std::env::split_paths(&list).map(|path| call.cwd.join(path)).collect(),
        None => vec![call.folder("KUBECONFIG", ".kube/config")],
    };
    let parse =
        |path: &PathBuf| document::read(read(path)?.as_bytes(), |_, root| Some(root.clone())).value;
    let configs: Vec<Node> = files.iter().filter_map(parse).collect();
    let text = |node: &Node, key: &str| {
        node.get(key)?.text().filter(|text| !text.is_empty()).map(str::to_owned)
    };
    // The first file that sets something wins.
    let lookup = |kind: &str, name: &Option<String>, key: &str| {
        let lists =
            configs.iter().filter_map(|config| match &config.get(&format!("{kind}s"))?.content {
                Content::List(entries) => Some(entries.iter()),
                _ => None,
            });
        text(
            lists
                .flatten()
                .find(|entry| name.is_some() && text(entry, "name") == *name)?
                .get(kind)?,
            key,
        )
    };
    let of_helm = |variable| call.var(variable).filter(|_| program == "helm");
    let context = call.flag(&["--context", "--kube-context"]).or(of_helm("HELM_KUBECONTEXT"));
    let context =
        context.or_else(|| configs.iter().find_map(|config| text(config, "current-context")));
    let cluster = call.flag(&["--cluster"]).or_else(|| lookup("context", &context, "cluster"));
    vec![
        (
            "server",
            call.flag(&["-s", "--server", "--kube-apiserver"])
                .or(of_helm("HELM_KUBEAPISERVER"))
                .or_else(|| lookup("cluster", &cluster, "server")),
        ),
        (
            "namespace",
            call.flag(&["-n", "--namespace"])
                .or(of_helm("HELM_NAMESPACE"))
                .or_else(|| lookup("context", &context, "namespace")),
        ),
        ("user", call.flag(&["--user"]).or_else(|| lookup("context", &context, "user"))),
        ("context", context),
    ]
}

fn gcloud(call: &Invocation<'_>) -> Vec<(&'static str, Option<String>)> {
    let folder = call.folder("CLOUDSDK_CONFIG", ".config/gcloud");
    let active = call.choose(&["--configuration"], "CLOUDSDK_ACTIVE_CONFIG_NAME");
    let active = active.or_else(|| Some(read(&folder.join("active_config"))?.trim().into()));
    let settings = active
        .as_ref()
        .and_then(|name| read(&folder.join(format!("configurations/config_{name}"))));
    let core = |flag, variable, key| {
        call.choose(&[flag], variable).or_else(|| ini(settings.as_ref()?, "core", key))
    };
    vec![
        ("project", core("--project", "CLOUDSDK_CORE_PROJECT", "project")),
        ("account", core("--account", "CLOUDSDK_CORE_ACCOUNT", "account")),
        ("configuration", active),
    ]
}

fn azure_subscription(call: &Invocation<'_>) -> Option<String> {
    let profile = json(&call.folder("AZURE_CONFIG_DIR", ".azure").join("azureProfile.json"))?;
    let default =
        profile["subscriptions"].as_array()?.iter().find(|entry| entry["isDefault"] == true)?;
    Some(format!("{} ({})", default["name"].as_str()?, default["id"].as_str()?))
}

fn read(path: &Path) -> Option<String> {
    text::decode(&runbooks_catalog::files::read(path.is_file().then_some(path)?).ok()?).ok()
}

fn json(path: &Path) -> Option<serde_json::Value> {
    serde_json::from_str(&read(path)?).ok()
}

fn ini(text: &str, section: &str, key: &str) -> Option<String> {
    let lines =
        text.lines().map(str::trim).skip_while(|line| *line != format!("[{section}]")).skip(1);
    let mut settings =
        lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    settings.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().into())
}
