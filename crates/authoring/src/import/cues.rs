//! What English prose says about the code near it.

use runbooks_screen as screen;

/// Verbs that tell the reader to change something, and to look at something.
pub(super) const ACTING: &str = "add adjust announce apply ask assign attach back build cancel change choose clear click clone close \
    commit configure contact copy cordon correct create decrease delete deploy disable download drain drop dump edit empty enable \
    execute fix generate increase inform install issue kill make merge migrate move notify open page pause promote push raise reboot \
    recreate reduce reload remove rename replace request reset resize restart restore resume revert roll rotate run save scale \
    select send set start stop submit switch take tell trigger turn update upgrade upload wait";
pub(super) const LOOKING: &str = "check compare confirm determine ensure examine find get identify inspect investigate list look \
    monitor obtain query read retrieve review search show test use validate verify view watch";

/// Whether `word` is in `list`, whose entries are set apart by white space.
pub(super) fn among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// Lower-case words between single spaces, so that a phrase matches only whole words.
fn spaced(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
}

/// `phrases` are set apart by `|`. One that starts with `^` or ends with `$` is held to that end.
pub(super) fn says(text: &str, phrases: &str) -> bool {
    let text = format!(" ^{}$ ", spaced(text));
    phrases
        .split('|')
        .filter(|phrase| text.contains(phrase.trim_matches(['^', '$'])))
        .any(|phrase| text.contains(&format!(" {} ", phrase.replace('^', "^ ").replace('$', " $"))))
}

/// What lies outside its HTML comments.
pub(super) fn uncommented(prose: &str) -> impl Iterator<Item = &str> {
    prose.split("<!--").map(|part| part.split_once("-->").map_or(part, |(_, rest)| rest))
}

/// Its plain words, on one line.
pub(super) fn flat(prose: &str) -> String {
    Vec::from_iter(plain(prose).split_whitespace()).join(" ")
}

/// The first word of each sentence and list item, past any "then" or "you must".
fn verbs(prose: &str) -> impl Iterator<Item = String> {
    let sentences = uncommented(prose)
        .flat_map(str::lines)
        .map(without_marker)
        .flat_map(|line| line.split(". "));
    sentences
        .filter(|it| !it.trim_start().starts_with(char::is_lowercase) || prose.len() < 200)
        .filter_map(|sentence| {
            // As in "If it is full, delete the logs".
            let words = spaced(
                sentence
                    .split_once(", ")
                    .filter(|(start, _)| says(start, "^if|^once|^when|^after|^to"))
                    .map_or(sentence, |(_, rest)| rest),
            );
            let mut words = words.split_whitespace();
            words
                .find(|word| {
                    !among(
                        "then now next first finally also please you must should need to we try",
                        word,
                    )
                })
                .map(String::from)
        })
}

/// Whether `prose` tells its reader to change something.
pub(super) fn gives_task(prose: &str) -> bool {
    verbs(prose).any(|verb| among(ACTING, &verb))
}

pub(super) fn instructs(prose: &str) -> bool {
    gives_task(prose) || verbs(prose).any(|verb| among(LOOKING, &verb))
}

pub(super) fn excerpt(prose: &str) -> String {
    runbooks_record::text::excerpt_of(flat(without_marker(prose)).trim_end_matches([':', '.']), 90)
}

pub(super) fn is_remedy(heading: &str) -> bool {
    says(
        heading,
        "mitigation|mitigations|mitigate|resolution|resolutions|resolve|remediation|remediations|\
        remediate|remedy|remedies|fix|fixes|fixing|solution|solutions|workaround|workarounds|what to do|\
        options|alternatives|actions|^recovery$|^response$",
    )
}

pub(super) fn is_diagnosis(heading: &str) -> bool {
    says(
        heading,
        "diagnosis|diagnose|diagnostics|troubleshooting|troubleshoot|triage|symptoms|investigation|\
        investigate|checks|gathering|debugging",
    )
}

pub(super) fn is_alternative(text: &str) -> bool {
    says(text, "method|option|alternative|approach")
}

pub(super) fn offers_alternatives(lead: &str) -> bool {
    says(lead, "one of|either|any of|options|alternatives|ways|choose|pick one")
}

/// Whether the code after `lead` is itself a set of alternatives.
pub(super) fn asks_to_pick(lead: &str) -> bool {
    says(
        lead,
        "one of the following|one of these|one of$|any of the following|any of these|^either|either$|either of|run either|\
        pick one|choose one|whichever|alternatives$",
    )
}

/// Whether `text` brings in another way to do what came just before it.
pub(super) fn is_another_way(text: &str) -> bool {
    says(text, "^or|^alternatively|^alternative|^otherwise|^else")
}

/// Whether a comment marks the command beside it as one of several.
pub(super) fn marks_alternative(comment: &str) -> bool {
    is_another_way(comment) || asks_to_pick(comment) || says(comment, "or$|^option|^method")
}

pub(super) fn is_rollback(heading: &str) -> bool {
    says(
        heading,
        "rollback|roll back|rolling back|revert|reverting|undo|backout|optional|^if|deprecated|obsolete|legacy|old procedure",
    )
}

pub(super) fn is_numbered(heading: &str) -> bool {
    heading.starts_with(|c: char| c.is_ascii_digit()) || says(heading, "^step|^phase|^stage|^part")
}

pub(super) fn is_background(heading: &str) -> bool {
    says(
        heading,
        "meaning|impact|overview|background|summary|introduction|description|scope|purpose|context|\
        causes|cause|reason|symptoms|severity|about|^notes|table of contents|prerequisites|pre requisite|pre requisites",
    )
}

pub(super) fn is_reference(heading: &str) -> bool {
    says(
        heading,
        "^reference|^references|^related|^see also|^links|^prevention|^further reading|^resources$|^additional resources",
    )
}

pub(super) fn is_escalation(heading: &str) -> bool {
    says(heading, "^escalation|^escalate|^escalating|^contacts")
}

/// Whether what follows is not always to be done.
pub(super) fn is_conditional(lead: &str) -> bool {
    says(
        lead,
        "if|unless|alternatively|alternative|otherwise|instead|optional|optionally|^or|or$|^for|in case|\
        last resort|also possible|you can|you could|you may|option|when needed|as needed",
    )
}

/// Whether `prose` starts with a list item for another case, such as "- For all other clusters:".
pub(super) fn opens_case(prose: &str) -> bool {
    let first = prose.lines().next().unwrap_or_default();
    let item = without_marker(first);
    item.len() < first.trim().len() && says(item, "^for|^if|^otherwise|^alternatively|^or")
}

pub(super) fn warns(prose: &str) -> bool {
    prose.contains('⚠')
        || says(
            prose,
            "warning|warnings|caution|careful|danger|dangerous|risky|data loss|outage|downtime|do not|don t|never|last resort|will delete|cannot be undone",
        )
}

pub(super) fn announces_command(lead: &str) -> bool {
    says(lead, "run|running|execute|executing|command|commands|invoke")
}

/// Whether the block after `lead` is what a program printed.
pub(super) fn announces_output(lead: &str) -> bool {
    says(
        lead,
        "will output|will print|example output|sample output|expected output|^output|following output|output like|^error$|errors like|\
        error like|fails with|failed with|following error|this error",
    ) || ends_in_printing(lead)
        || (says(lead, "^the log|^the logs|^the output|^the error|^the result")
            && !announces_command(lead)
            && !says(lead, "with$|using$|via$|by$|can be"))
        || (!announces_command(lead)
            && says(
                lead,
                "will see|ll see|should see|may see|might see|you see|look like|looks like|similar to|\
                error message|log shows|logs show|something like",
            ))
}

/// As "The command prints:" does, or "You will get something like this:".
fn ends_in_printing(lead: &str) -> bool {
    const FILLER: &str = "the following this these something like similar to as follows below a an \
        output result lines for example e g";
    let text = spaced(lead);
    let mut words = text.split_whitespace().rev().skip_while(|word| among(FILLER, word));
    let (verb, before) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    among("prints shows returns says outputs displays produces yields gives", verb)
        || (among("print show return say display produce yield give get see", verb)
            && among("will ll should would may might you", before))
        || says(lead, "should output$|^the output$|output is$|output will be$")
}

pub(super) fn announces_file(lead: &str) -> bool {
    says(
        lead,
        "save this|save the following|following content|following contents|add the following|add this|\
        add these|file contains|file containing|following line|following lines",
    ) && !says(lead, "run|running|command")
}

/// Whether the block after `lead` shows what must not be done, or what went wrong.
pub(super) fn forbids(lead: &str) -> bool {
    says(
        lead,
        "never run|not run$|not run this|not run the following|do not run|don t run|never do|do not do|don t do|\
        do not use|don t use|never use|avoid running|^avoid|caused by|accidentally ran|accidentally run|accidentally running|someone ran|^wrong|^bad",
    )
}

pub(super) fn is_example(lead: &str) -> bool {
    says(lead, "example$|^example|for instance$|e g$|like this$|like so$")
}

/// Whether the values in `command` may be the author's own.
pub(super) fn hints_at_example(prose: &str, command: &str) -> bool {
    says(prose, "example|e g|for instance|replace|replacing|substitute|substituting")
        || says(command, "foo|1234|12345|example")
}

pub(super) fn leads_to_host(prose: &str) -> bool {
    says(prose, "ssh to|ssh into|ssh in|ssh onto|ssh on")
}

/// Whether `prose` sends the reader to one of `places`.
pub(super) fn leads_into(prose: &str, places: &str) -> bool {
    let text = spaced(prose);
    let words: Vec<&str> = text.split_whitespace().collect();
    let place_after = |at: usize| {
        let near = words.iter().skip(at + 1).take(4);
        near.take_while(|word| !among("local your to and with of", word))
            .any(|word| among(places, word))
    };
    let is_told_to_run = says(prose, "run|execute|following");
    (0..words.len()).any(|at| match (at.checked_sub(1).map(|at| words[at]), words[at]) {
        (Some("log" | "login" | "connect" | "exec" | "shell"), "into" | "to" | "onto")
        | (Some("in" | "on"), "to") => place_after(at),
        (None, "on" | "in") | (_, "inside" | "within") => place_after(at),
        (_, "on") => is_told_to_run && place_after(at),
        (Some("command" | "commands" | "run" | "this" | "following"), "in" | "from") => {
            place_after(at)
        }
        _ => false,
    })
}

/// The machine on which `sentence` has something done, as in "Run these on db-2:".
pub(super) fn named_host(sentence: &str) -> Option<String> {
    let is_instruction = sentence.trim_end_matches(['*', '_', ' ', '\n']).ends_with(':')
        || says(
            sentence,
            "^on|run|execute|invoke|command|commands|following|log in|login|connect|ssh",
        );
    let text = sentence.replace("](", " ").to_lowercase();
    let words: Vec<&str> = text
        .split_whitespace()
        .map(|word| word.trim_matches(|c| "*_\"'()[],.:;!?".contains(c)))
        .filter(|word| !among("the both each all", word))
        .collect();
    // In "on the `Foo` resource", what follows says that it is no machine.
    let is_a_thing = |word: &&str| {
        among(
            "repo repository folder directory branch resource cr object cluster page file table database",
            word,
        )
    };
    let at = (1..words.len()).find(|&at| {
        let before = at.checked_sub(2).map_or("", |at| words[at]);
        let points_there = match words[at - 1] {
            "on" | "onto" | "inside" => {
                !among("based depending depends depend rely relies click", before)
            }
            "from" => among("run this these following command commands", before),
            "to" | "into" => among("in on log login connect ssh", before),
            _ => false,
        };
        points_there && is_host_like(words[at]) && !words.get(at + 1).is_some_and(is_a_thing)
    });
    let name = words[at.filter(|_| is_instruction)?].trim_matches('`');
    // In "on the `primary` node", it says only what kind of machine.
    let is_kind = !name.contains(|c: char| c.is_ascii_digit() || ".<${".contains(c))
        && says(sentence, "node|nodes|hosts|servers|pod|pods|container");
    Some(if is_kind { format!("<{name} host>") } else { name.into() })
        .filter(|_| !says(sentence, "pod|container"))
}

fn is_host_like(word: &str) -> bool {
    let is_marked = word.starts_with(['`', '<', '$', '{'])
        || word.contains(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    // A date or a version has no letter, and nor has an address.
    let is_name = word.contains(char::is_alphabetic) || word.matches('.').count() == 3;
    is_marked && is_name && !among("localhost 127.0.0.1", word.trim_matches('`'))
}

/// Whatever "run this on …" or "On …:" names, unless that is plainly no machine.
pub(super) fn place_to_run(sentence: &str) -> Option<String> {
    const NO_MACHINE: &str = "monday tuesday wednesday thursday friday saturday sunday weekdays weekends failure success error demand schedule \
    it them this that there here localhost repo repository root folder directory branch checkout terminal cluster clusters file files \
    page top linux macos mac debian ubuntu rhel windows namespace command output list local pipeline dashboard dashboards console browser";
    let text = spaced(without_marker(sentence));
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_label = words.len() < 5 && sentence.trim_end_matches(['*', ' ']).ends_with(':');
    let at = (0..words.len()).find(|&at| {
        let is_told =
            words[at.saturating_sub(4)..at].iter().any(|word| among("run runs execute do", word));
        among("on from", words[at])
            && (is_told || (at == 0 && (is_label || says(sentence, "run|execute"))))
    })?;
    let rest = words[at + 1..]
        .iter()
        .copied()
        .filter(|word| !among("the a an each every all your our", word));
    let name: Vec<&str> = rest
        .take_while(|word| !among("to and as with run execute if that in of", word))
        .take(3)
        .collect();
    (!name.is_empty()
        && !name.iter().any(|word| among(NO_MACHINE, word))
        && name.concat().is_ascii())
    .then(|| name.join(" "))
}

pub(super) fn leads_back(prose: &str) -> bool {
    says(
        prose,
        "your workstation|your laptop|your local|your machine|your own machine|local machine",
    )
}

/// The last paragraph or list item of `prose`, on one line and without its markup.
pub(super) fn lead(prose: &str) -> String {
    let mut lines = Vec::new();
    for line in prose.trim_end().lines().rev().take(12).take_while(|line| !line.trim().is_empty()) {
        let bare = without_marker(line);
        lines.push(bare);
        if bare.len() < line.trim().len() {
            break;
        }
    }
    lines.reverse();
    plain(&lines.join(" "))
}

pub(super) fn last_sentence(lead: &str) -> &str {
    let ends = lead.rmatch_indices(". ").map(|(at, _)| at);
    ends.into_iter()
        .find(|&at| lead[at + 2..].starts_with(char::is_uppercase))
        .map_or(lead, |at| &lead[at + 2..])
}

pub(super) fn without_marker(line: &str) -> &str {
    let line = line.trim();
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+'])
    };
    rest.filter(|rest| rest.starts_with([' ', '\t']))
        .map_or(line, |rest| rest.trim_start().trim_start_matches("[ ] "))
}

/// Without emphasis, or the targets of links.
pub(super) fn plain(text: &str) -> String {
    let mut parts = text.split("](");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once(')').map_or(part, |(_, rest)| rest));
    let text: String = [first].into_iter().chain(rest).collect();
    text.replace("**", "").replace(['`', '[', ']'], "").trim().to_owned()
}

/// The first sentence of `prose`, if it can serve as a title.
pub(super) fn title(prose: &str) -> Option<String> {
    let mut lines = prose.trim().lines();
    let first = without_marker(lines.next()?);
    let rest = lines
        .take(3)
        .take_while(|line| !line.trim().is_empty() && without_marker(line) == line.trim());
    let text = plain(&[first].into_iter().chain(rest.map(str::trim)).collect::<Vec<_>>().join(" "));
    let mut title = text.split(". ").next()?;
    for filler in
        [" by running", ", run ", " with the following", " using the following", " (", ": "]
    {
        title = title
            .split_once(filler)
            .map(|(head, _)| head)
            .filter(|head| head.len() > 12)
            .unwrap_or(title);
    }
    let title = title.trim_end_matches([':', '.', ',', ' ', '：', '。']).trim_end_matches(", run");
    let is_empty = says(
        title,
        "^run the following|^example$|^for example$|^for instance$|^run$|^or$|^then$|^note|^e g",
    );
    ((4..=90).contains(&title.chars().count())
        && title.starts_with(char::is_alphanumeric)
        && !is_empty
        && !trips_screening(title))
    .then(|| title.to_owned())
}

pub(super) fn trips_screening(text: &str) -> bool {
    screen::text(text).iter().any(|catch| catch.rule.is_error)
}
