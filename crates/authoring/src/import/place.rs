//! Where the reader of the page would be typing. A command runs here only if nothing points elsewhere.

use std::collections::BTreeMap;

use super::cues::{self, among};
use super::english::UNREAD;
use super::session::Interaction;

/// These reach their target from anywhere, or work in the reader's own checkout.
const CLIENTS: &str = "kubectl oc k helm virtctl flux argocd velero stern kops eksctl aws gcloud gsutil bq az fly \
    terraform tf tofu pulumi ansible ansible-playbook knife git git-crypt gh glab make npm bundle go brew curl wget ssh scp dig host nslookup cloud-platform";
/// These do the same on any machine, but for the files that they are given. Any other may be about its machine.
const NEUTRAL: &str = "cd export source set unset echo printf for while if ls cat cp mv mkdir touch chmod tar gzip base64 diff grep \
    jq yq awk sed sort uniq head tail wc tr cut tee xargs sleep date python python3 bash sh";
const SYSTEM_PLACES: [&str; 8] =
    ["/var/", "/etc/", "/proc/", "/sys/", "/opt/", "/dev/sd", "localhost", "127.0.0.1"];
const MACHINES: &str = "node nodes host hosts server servers machine machines instance instances vm box bastion \
    primary replica replicas secondary standby leader master follower";
const CONTAINERS: &str = "pod pods container containers";
const INSIDE: &str = "it is typed in a container, a console or another shell";

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Host {
    /// A name, or a placeholder for one.
    pub(super) name: String,
    /// Why a person should confirm it.
    pub(super) doubt: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Place {
    Here,
    Host(Host),
    /// Only a person can type there, for this reason.
    ByHand(&'static str),
}

/// How much a block's commands depend on the machine that they run on.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    #[default]
    Files,
    Client,
    System,
}

impl Tie {
    pub(super) fn of(command: &str, programs: &[String]) -> Self {
        let has = |list| programs.iter().any(|program| among(list, program));
        let is_neutral = |program: &String| {
            among(NEUTRAL, program) || program.contains('.') || program.is_empty()
        };
        let names_here = SYSTEM_PLACES.iter().any(|place| command.contains(place));
        let names_server = [" -h ", " --host", "://"].iter().any(|mark| command.contains(mark))
            && has("psql mysql redis-cli mongosh etcdctl");
        match () {
            () if command.starts_with("sudo ") || (names_here && has("curl wget dig")) => {
                Self::System
            }
            () if has(CLIENTS) || (names_server && !names_here) => Self::Client,
            () if !names_here && programs.iter().all(is_neutral) => Self::Files,
            () => Self::System,
        }
    }
}

#[derive(Clone)]
enum Inside {
    /// After `ssh`, everything is typed there.
    Login(String),
    /// Prose points at a machine. Only the block that it introduces takes its clients there.
    Near {
        name: String,
        why: String,
    },
    /// A block that starts with a client is typed in another terminal.
    Container,
    Console,
}

#[derive(Default)]
pub(super) struct Whereabouts {
    /// The place that was entered, and the level of the heading under which that happened.
    inside: Option<(Inside, usize)>,
    level: usize,
    /// Since the last block, the page has said outright where to go.
    is_told: bool,
    /// In this block.
    has_logged_in: bool,
    /// The machine that the heading names, which outweighs any that its prose mentions.
    subject: Option<String>,
    /// The last machine that the page has spoken of.
    mentioned: Option<String>,
    tie: Tie,
    /// A page does not repeat how to get to a program, so these stay elsewhere.
    programs: BTreeMap<String, Place>,
}

impl Whereabouts {
    pub(super) fn heading(&mut self, level: usize, text: &str) {
        self.inside = match self.inside.take() {
            Some((place, entered))
                if level > entered || (level == entered && cues::is_numbered(text)) =>
            {
                Some((place, entered))
            }
            // Few pages say when to log out, so the next section is in doubt too.
            Some((Inside::Login(name), _)) => {
                Some((Inside::Near { name, why: "the section before logs in there".into() }, level))
            }
            _ => None,
        };
        (self.level, self.is_told, self.subject) = (level, false, machine_in(text));
        self.prose(text);
    }

    /// Takes any sentence of the page.
    pub(super) fn prose(&mut self, sentence: &str) {
        let machine = machine_in(sentence).map(|name| self.subject.clone().unwrap_or(name));
        let said = format!("the page says \"{}\"", cues::excerpt(sentence));
        if cues::leads_back(sentence) && !cues::leads_to_host(sentence) {
            (self.inside, self.mentioned, self.is_told) = (None, None, true);
            self.programs.clear();
        } else if let Some(name) = cues::named_host(sentence).filter(|name| is_host(name)) {
            // "Not on db1" and "once it is done on db1" name a machine, and do not say that it is the one.
            let is_hedged = cues::says(
                sentence,
                "not|never|don t|except|but|once|after|when|if|unless|until|local",
            );
            let name = if is_hedged || hosts_in(sentence).any(|other| !name.contains(other)) {
                "<host>".into()
            } else {
                name
            };
            self.tell(if cues::leads_to_host(sentence) {
                Inside::Login(name)
            } else {
                Inside::Near { name, why: said }
            });
        } else if cues::leads_into(sentence, CONTAINERS) || cues::says(sentence, "rails console") {
            self.inside = Some((Inside::Container, self.level));
        } else if cues::leads_to_host(sentence) {
            self.tell(Inside::Login(machine.clone().unwrap_or_else(|| "<host>".into())));
        } else if cues::leads_into(sentence, MACHINES)
            || cues::says(sentence, "via ssh|over ssh|shell into|shell on")
        {
            self.tell(Inside::Near {
                name: machine.clone().unwrap_or_else(|| "<host>".into()),
                why: said,
            });
            // "If they run on the same node" sends nobody there.
            self.is_told = cues::says(
                cues::without_marker(sentence),
                "^on|^log|^login|^connect|^run|^execute|^then|^also|run this|run these|run the following",
            );
        } else if let Some(place) = cues::place_to_run(sentence).or_else(|| {
            hosts_in(sentence)
                .find(|name| *name == sentence.trim_matches([' ', ':', '`']))
                .map(String::from)
        }) {
            self.tell(Inside::Near { name: format!("<{place} host>"), why: said });
            // A bare name may be a pod's or a volume's.
            self.is_told = sentence.trim().contains(' ');
        } else {
            self.mentioned = machine.or(self.mentioned.take());
        }
    }

    fn tell(&mut self, place: Inside) {
        (self.inside, self.is_told) = (Some((place, self.level)), true);
    }

    /// `lead` is the prose just before `code`, where any hint of a machine counts.
    pub(super) fn start_block(&mut self, lead: &str, is_understood: bool, code: &str, tie: Tie) {
        self.tie = tie;
        if self.is_told
            || matches!(
                self.inside,
                Some((Inside::Login(_) | Inside::Container | Inside::Console, _))
            )
        {
            return;
        }
        let named = hosts_in(lead)
            .take(16)
            .find(|word| !code.contains(word))
            .map(|word| format!("<{word} host>"));
        let (name, why) = match is_understood {
            true => match machine_in(lead)
                .map(|name| self.subject.clone().unwrap_or(name))
                .or(named)
                .or_else(|| cues::says(lead, "there$").then(|| "<host>".into()))
            {
                Some(name) => (
                    name,
                    format!("the page says \"{}\"", cues::excerpt(cues::last_sentence(lead))),
                ),
                None => return,
            },
            false if named.is_none() && self.inside.is_some() => return,
            false => {
                self.is_told = named.is_some();
                (named.unwrap_or_else(|| "<host>".into()), UNREAD.into())
            }
        };
        self.inside = Some((Inside::Near { name, why }, self.level));
    }

    pub(super) fn end_block(&mut self) {
        (self.is_told, self.has_logged_in) = (false, false);
    }

    /// Takes note of a login, if `words` is one that a step's `host` can stand for.
    pub(super) fn logs_in(&mut self, words: &[String]) -> bool {
        let words: Vec<&String> = words.iter().filter(|word| !among("-A -t -tt", word)).collect();
        // A second login in one block starts from the first.
        let is_nested = matches!(self.inside, Some((Inside::Container | Inside::Console, _)))
            || self.has_logged_in;
        match words[..] {
            [ssh, name] if ssh == "ssh" && is_host(name) && !is_nested => {
                self.tell(Inside::Login(name.clone()));
                self.has_logged_in = true;
            }
            [word]
                if among("exit logout", word)
                    && matches!(self.inside, Some((Inside::Login(_), _))) =>
            {
                (self.inside, self.has_logged_in) = (None, false);
            }
            _ => return false,
        }
        true
    }

    /// Takes note of a command, whose `prompt` may name a machine.
    pub(super) fn command(&mut self, words: &[String], prompt: &str) -> Place {
        let program = super::session::program(words);
        if among("exit logout quit \\q", program) {
            // Out of a shell that was opened on a host, the reader is still there.
            self.inside = self.inside.take().filter(|_| self.has_logged_in);
            return Place::ByHand("it leaves a shell or a console");
        }
        let interaction = Interaction::of(words);
        if let Some(entered @ (Interaction::Host | Interaction::Container | Interaction::Console)) =
            interaction
        {
            let inside =
                if entered == Interaction::Container { Inside::Container } else { Inside::Console };
            // So that the rest of this block stays inside.
            (self.inside, self.tie) = (Some((inside, self.level)), Tie::System);
            return Place::ByHand(entered.why());
        }
        let place = of_prompt(prompt).unwrap_or_else(|| self.place(program));
        let is_certain =
            !matches!(self.inside, None | Some((Inside::Near { .. }, _))) || self.is_told;
        if place != Place::Here
            && is_certain
            && !among(CLIENTS, program)
            && !among(NEUTRAL, program)
        {
            self.programs.insert(program.into(), place.clone());
        }
        interaction.map_or(place, |interaction| Place::ByHand(interaction.why()))
    }

    fn place(&self, program: &str) -> Place {
        let host = |name: &String, why: &str| {
            let is_plain = self.is_told && self.inside.is_some() && !name.contains(['<', '$', '{']);
            Place::Host(Host { name: name.clone(), doubt: (!is_plain).then(|| why.to_owned()) })
        };
        let is_client = self.tie == Tie::Client;
        match self.inside.as_ref().map(|(inside, _)| inside) {
            Some(Inside::Console) => Place::ByHand(INSIDE),
            Some(Inside::Container) if !is_client => Place::ByHand(INSIDE),
            Some(Inside::Login(name)) => host(name, "the page has logged in there"),
            Some(Inside::Near { name, why }) if self.is_told || !is_client => host(name, why),
            _ => match (self.programs.get(program), &self.mentioned) {
                (Some(Place::Host(Host { name, .. })), _) => {
                    host(name, "the page has used this program there")
                }
                (Some(_), _) => {
                    Place::ByHand("the page uses this program in a container or a console")
                }
                (None, Some(name)) if self.tie == Tie::System => {
                    host(name, "the page is about another machine")
                }
                (None, _) => Place::Here,
            },
        }
    }
}

/// For `root@db1:~#`, `[root@db1 ~]#` and `web01$`.
fn of_prompt(prompt: &str) -> Option<Place> {
    let name =
        prompt.trim_start_matches('[').split([':', ' ', ']', '$', '#', '%', '❯', '➜']).next()?;
    let machine = name.rsplit('@').next()?.to_lowercase();
    Some(match () {
        () if name.is_empty() => return None,
        () if ["local", "laptop", "workstation", "macbook"]
            .iter()
            .any(|own| machine.contains(own)) =>
        {
            Place::Here
        }
        () if !is_host(name) || machine.starts_with("sh-") || machine.starts_with("bash-") => {
            Place::ByHand("its prompt is that of another shell")
        }
        () => Place::Host(Host {
            name: name.into(),
            doubt: Some("its prompt names that machine".into()),
        }),
    })
}

/// A placeholder for the first machine that `text` speaks of: `<storage node host>`, `<old server>`.
fn machine_in(text: &str) -> Option<String> {
    let words: Vec<String> = cues::plain(text)
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase())
        .collect();
    let is_another = |at: &usize| {
        !at.checked_sub(1).is_some_and(|before| among("local your own api for", &words[before]))
    };
    let at = (0..words.len()).filter(|&at| among(MACHINES, &words[at])).find(is_another)?;
    let noun = words[at].trim_end_matches('s');
    // Only the word after an article is surely part of its name.
    let kind = at
        .checked_sub(2)
        .filter(|&article| among("the a each every all your", &words[article]))
        .map(|article| &*words[article + 1]);
    let kind = kind.filter(|word| {
        word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
            && !among("affected same single entire targeted", word)
    });
    let suffix = Some("host").filter(|_| !among("host server machine", noun));
    Some(format!(
        "<{}>",
        Vec::from_iter([kind, Some(noun), suffix].into_iter().flatten()).join(" ")
    ))
}

/// Words such as `db1`, `queue-2` and `db.example.com`, and not `ext4` or `v1.2`.
fn hosts_in(text: &str) -> impl Iterator<Item = &str> {
    const TERMS: &str =
        "base ec eth ext gp http ipv md python sda sdb sha sqlite step utf bzip oauth tls raid sev";
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_./:=".contains(c));
    words.map(|word| word.trim_matches(['.', ':', '-'])).filter(|word| {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_numbered = (stem.len() < word.len() && stem.len() > 1 && !word.contains('.'))
            || word.split('-').skip(1).any(|part| part.parse::<u16>().is_ok());
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && !word.contains(['/', ':', '=', '_'])
            && !among(TERMS, stem.trim_end_matches('-'))
            && (is_numbered || word.split('.').filter(|part| part.len() > 1).count() > 2)
    })
}

fn is_host(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric() || "<${".contains(c))
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.@<>${} ".contains(c))
}
