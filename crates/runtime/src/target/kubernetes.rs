//! The cluster, namespace and user of kubectl, and of the programs that read its kubeconfig.

use runbooks_command::{among, is_known, unknown};
use runbooks_record::document::{self, Content, Node};

use super::files::{Unknown, or_unknown};
use super::flags::{Flags, Syntax};
use super::{Found, Invocation, doubted};

const KUBECTL: Syntax = Syntax {
    short: "LPcefklnoprsuv",
    long: "as cluster context kubeconfig kuberc namespace raw server token user",
    switches: "all all-containers all-namespaces all-pods allow-missing-template-keys append-hash \
        arguments-only attach cached cascade client command create-annotation current \
        delete-emptydir-data disable-compression disable-eviction dry-run edit embed-certs expose \
        flatten follow force force-conflicts global-default ignore-daemonsets ignore-errors \
        ignore-not-found insecure-skip-tls-verify interactive leave-stdin-open list local \
        match-server-version minify no-headers no-preserve now openapi-patch output-watch-events \
        overwrite prefix previous privileged prune quiet record recursive remove-extra-permissions \
        remove-extra-subjects replace resolve rm same-node save-config server-print server-side \
        share-processes show-events show-kind show-labels show-managed-fields stdin timestamps tty \
        validate wait warnings-as-errors watch watch-only",
    ..Syntax::PLAIN
};
const HELM: Syntax = Syntax {
    short: "flmnops",
    long: "kube-apiserver kube-as-user kube-context kube-token kubeconfig namespace",
    switches: "all all-namespaces atomic cleanup-on-fail create-namespace date debug \
        dependency-update deployed devel disable-openapi-validation dry-run enable-dns failed force \
        force-conflicts force-replace generate-name hide-notes hide-secret ignore-not-found \
        insecure-skip-tls-verify install keep-history kube-insecure-skip-tls-verify logs no-headers \
        no-hooks pass-credentials pending plain-http recreate-pods render-subchart-notes replace \
        reset-then-reuse-values reset-values reuse-values reverse rollback-on-failure short \
        skip-crds skip-schema-validation superseded take-ownership uninstalled uninstalling verify \
        wait wait-for-jobs",
    ..Syntax::PLAIN
};
const FLUX: Syntax = Syntax {
    short: "flnop",
    long: "as cluster context kubeconfig namespace server token user",
    switches: "all all-namespaces disable-compression dry-run export follow force \
        insecure-skip-tls-verify keep-namespace network-policy no-header prune recurse-submodules \
        reset silent token-auth verbose wait watch watch-all-namespaces with-source yes",
    ..Syntax::PLAIN
};

/// The built-in kinds that are in no namespace.
const CLUSTER_WIDE: &str = "no node ns namespace pv persistentvolume sc storageclass crd \
    customresourcedefinition clusterrole clusterrolebinding pc priorityclass csr \
    certificatesigningrequest apiservice ingressclass runtimeclass csidriver csinode \
    volumeattachment mutatingwebhookconfiguration validatingwebhookconfiguration";

pub(super) fn flags<'a>(program: &str, args: &'a [String]) -> Flags<'a> {
    let syntax = match program {
        "helm" => HELM,
        "flux" => FLUX,
        _ => KUBECTL,
    };
    // To `logs`, -f and -p are switches.
    let of_logs = Syntax { short: "clnsv", ..syntax }.read(args);
    if of_logs.operands.first() == Some(&"logs") { of_logs } else { syntax.read(args) }
}

pub(super) fn target(program: &str, flags: &Flags<'_>, call: &Invocation<'_>) -> Found {
    let choose = |usual: &str, of_helm: &str, variable: &str| match program {
        "helm" if !flags.has(of_helm) => call.var(variable),
        "helm" => flags.value(of_helm),
        _ => flags.value(usual),
    };
    let configs = kubeconfigs(flags, call);
    // The first file that sets something wins.
    let lookup = |kind: &str, name: &Option<String>, key: &str| {
        let name = name.as_ref()?;
        let (Ok(configs), true) = (&configs, is_known(name)) else { return Some(unknown()) };
        let mut entries = configs.iter().flat_map(|config| list(config, &format!("{kind}s")));
        text(entries.find(|entry| text(entry, "name").as_ref() == Some(name))?.get(kind)?, key)
    };
    let context = choose("--context", "--kube-context", "HELM_KUBECONTEXT").or_else(|| {
        let current = |all: &Vec<Node>| all.iter().find_map(|it| text(it, "current-context"));
        or_unknown(configs.as_ref().map(current).map_err(|_| Unknown))
    });
    let cluster = flags.value("--cluster").or_else(|| lookup("context", &context, "cluster"));
    let server = if program == "flux" { "--server" } else { "-s --server" };
    let server = choose(server, "--kube-apiserver", "HELM_KUBEAPISERVER");

    let named = choose("-n --namespace", "-n --namespace", "HELM_NAMESPACE");
    let usual = || match program {
        "flux" => call.var("FLUX_SYSTEM_NAMESPACE").unwrap_or("flux-system".into()),
        _ => lookup("context", &context, "namespace").unwrap_or("default".into()),
    };
    let is_kubectl = !among("helm flux virtctl", program);
    let namespace = flags.if_on("-A --all-namespaces", "(all)").unwrap_or_else(|| match named {
        _ if is_kubectl && flags.has("--raw") => unknown(),
        _ if is_kubectl && is_cluster_wide(&flags.operands) => "(none: cluster-wide)".into(),
        // `cp` takes `namespace/pod:path`.
        _ if flags.operands.first() == Some(&"cp")
            && flags.operands.iter().any(names_a_namespace) =>
        {
            unknown()
        }
        Some(named) => named,
        // A manifest may name its own.
        None if is_kubectl && flags.value("-f --filename -k --kustomize").is_some() => {
            doubted(&usual())
        }
        None => usual(),
    });

    // These commands have a `--user` of their own, which is whom they grant a role.
    let grants = flags
        .operands
        .iter()
        .take(2)
        .any(|word| among("rolebinding clusterrolebinding subject", word))
        && flags.operands.first().is_some_and(|verb| among("create set", verb));
    let has_credential =
        choose("--token --client-certificate", "--kube-token", "HELM_KUBETOKEN").is_some();
    let user =
        flags.value("--user").filter(|_| !grants).or_else(|| lookup("context", &context, "user"));
    let mut found = vec![
        ("server", server.or_else(|| lookup("cluster", &cluster, "server")).or(Some(unknown()))),
        ("namespace", Some(namespace)),
        ("user", if has_credential { Some(unknown()) } else { user }),
        ("as", choose("--as", "--kube-as-user", "HELM_KUBEASUSER")),
        ("context", context),
    ];
    if is_kubectl && has_preferences(flags, call) {
        found.iter_mut().flat_map(|(_, value)| value).for_each(|value| *value = doubted(value));
    }
    found
}

fn names_a_namespace(operand: &&str) -> bool {
    operand.split_once(':').is_some_and(|(pod, _)| pod.contains('/'))
}

fn is_cluster_wide(operands: &[&str]) -> bool {
    let is_wide = |kind: &str| {
        let kind = kind.split(['/', '.']).next().unwrap_or(kind).to_lowercase();
        let singulars = [Some(&*kind), kind.strip_suffix('s'), kind.strip_suffix("es")];
        singulars.into_iter().flatten().any(|kind| among(CLUSTER_WIDE, kind))
    };
    match operands {
        ["cordon" | "uncordon" | "drain" | "taint" | "certificate", ..] => true,
        [verb, first, rest @ ..]
            if among("get describe delete create edit patch label annotate", verb) =>
        {
            let typed = rest.iter().filter(|word| first.contains('/') && !word.contains('='));
            first.split(',').chain(typed.copied()).all(is_wide)
        }
        _ => false,
    }
}

fn kubeconfigs(flags: &Flags<'_>, call: &Invocation<'_>) -> Result<Vec<Node>, Unknown> {
    let listed = call.path("KUBECONFIG", ".kube/config");
    let paths = flags
        .value("--kubeconfig")
        .map_or_else(|| listed.split(':').map(String::from).collect(), |path| vec![path]);
    paths.iter().filter_map(|path| yaml(call, path).transpose()).collect()
}

/// Whether kubectl's file of preferences gives this verb a flag that chooses a target.
fn has_preferences(flags: &Flags<'_>, call: &Invocation<'_>) -> bool {
    let path = flags.value("--kuberc").unwrap_or_else(|| call.path("KUBERC", ".kube/kuberc"));
    let (Some(verb), Ok(Some(file))) = (flags.operands.first(), yaml(call, &path)) else {
        return false;
    };
    let starts =
        |entry: &Node, key| text(entry, key).is_some_and(|it| it.split(' ').next() == Some(verb));
    let steers = |option: &Node| {
        text(option, "name")
            .is_some_and(|name| among(KUBECTL.long, &name) || name == "all-namespaces")
    };
    let sets = |entry: &Node| list(entry, "options").iter().chain(list(entry, "flags")).any(steers);
    let mut defaults = list(&file, "defaults").iter().chain(list(&file, "overrides"));
    list(&file, "aliases").iter().any(|alias| starts(alias, "name"))
        || defaults.any(|entry| starts(entry, "command") && sets(entry))
}

fn yaml(call: &Invocation<'_>, path: &str) -> Result<Option<Node>, Unknown> {
    let parse = |text: String| document::read(text.as_bytes(), |_, root| Some(root.clone())).value;
    let text = call.read(path)?.filter(|text| !text.trim().is_empty());
    text.map(|text| parse(text).ok_or(Unknown)).transpose()
}

fn list<'n>(node: &'n Node, key: &str) -> &'n [Node] {
    match node.get(key).map(|node| &node.content) {
        Some(Content::List(entries)) => entries,
        _ => &[],
    }
}

fn text(node: &Node, key: &str) -> Option<String> {
    node.get(key)?.text().filter(|text| !text.is_empty()).map(str::to_owned)
}
