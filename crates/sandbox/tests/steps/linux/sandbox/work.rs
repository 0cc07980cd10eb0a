//! What goes into the work folder, and what comes out.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, symlink};

use runbooks_sandbox::{Exit, InPlace, Sandbox, stand_in};
use rustix::process::geteuid;

use super::cell::{Cell, LIMITS, assert_prints, finish, under_way};

pub(crate) fn changes_come_back() {
    let cell = Cell::new();
    let before =
        "mkdir -p deep/er old; echo 1 | tee deep/er/file same gone old/file kind > /dev/null";
    assert_prints(cell.free(before), "");
    let change =
        "cat same; echo 2 > deep/er/file; rm -r gone old kind; mkdir kind; echo 3 > kind/new
        echo 'echo ran' > tool; chmod +x tool; chmod 0 kind/new kind .";
    assert_prints(cell.contained(change), "1\n");
    assert_eq!(cell.names(), ["deep", "kind", "same", "tool"]);
    assert_prints(cell.contained("cat deep/er/file kind/new; ./tool"), "2\n3\nran\n");
    assert_eq!(cell.work.join("kind/new").metadata().unwrap().uid(), geteuid().as_raw());
}

pub(crate) fn only_folders_files_and_links_come_out() {
    let cell = Cell::new();
    let key = cell.host.path("key");
    fs::write(&key, "dummy").unwrap();
    let plant = format!(
        "ln -s {} link; ln -s / root; mkfifo fifo; touch one; ln one two; chmod 6777 one",
        key.display()
    );
    assert_prints(cell.contained(&plant), "");
    assert_eq!(cell.names(), ["link", "one", "root", "two"]);
    let one = cell.work.join("one").metadata().unwrap();
    assert_eq!((one.mode() & 0o7777, one.nlink()), (0o777, 1));
    assert_eq!(fs::read_link(cell.work.join("link")).unwrap(), key);

    let read = "cat link 2> /dev/null || :";
    assert_prints(cell.free(read), "dummy");
    assert_prints(cell.contained(read), "");
    assert_prints(cell.contained("rm link root; mkdir root; echo 1 | tee link > root/file"), "");
    assert_eq!([cell.read("root/file"), cell.read("../key")], ["1\n", "dummy"]);
}

pub(crate) fn a_folder_in_place_is_shared_and_a_port_is_served_from_outside() {
    let cell = Cell::new();
    let tree = cell.work.join("tree");
    fs::create_dir(&tree).unwrap();
    std::os::unix::fs::chown(&tree, stand_in(), stand_in()).unwrap();
    // Far past the limit, had it to be copied.
    fs::File::create(tree.join("large")).unwrap().set_len(1 << 40).unwrap();
    let script = "echo live > tree/file; echo; bash -c 'cat < /dev/tcp/127.0.0.1/4000'";
    let in_place = Some(InPlace { name: "tree", room: 0 });
    let mut contained = under_way(&Sandbox { in_place, port: Some(4000), ..cell.sandbox(script) });
    assert_eq!(cell.read("tree/file"), "live\n");
    contained.listener.take().unwrap().accept().unwrap().0.write_all(b"served").unwrap();
    assert_prints(finish(contained), "served");
}

pub(crate) fn the_hosts_own_links_and_changes_are_respected() {
    let cell = Cell::new();
    fs::write(cell.host.path("key"), "dummy").unwrap();
    fs::write(cell.work.join("shared"), "old").unwrap();
    symlink(cell.host.path("key"), cell.work.join("file")).unwrap();
    symlink(cell.host.dir(), cell.work.join("folder")).unwrap();
    let script = "ls; until [ -e /run/gateway/go ]; do sleep 0.01; done
        cat file; rm file folder; mkdir folder; printf inside | tee file > folder/key";
    let contained = under_way(&cell.sandbox(script));
    for file in [cell.work.join("shared"), cell.work.join("added"), cell.gateway.join("go")] {
        fs::write(file, "host").unwrap();
    }
    assert_prints(finish(contained), "");
    let texts = ["file", "folder/key", "shared", "added", "../key"].map(|name| cell.read(name));
    assert_eq!(texts, ["inside", "inside", "host", "host", "dummy"]);
}

pub(crate) fn too_much_goes_neither_way() {
    let cell = Cell::new();
    let ended = cell.contained("mkdir -p $(yes deep/ | head -n 300 | tr -d '\\n')").ended;
    assert_eq!(ended.exit, Exit::Stopped);
    assert_eq!(ended.exceeded.unwrap(), "it went past the limit of 1024 bytes in a path");
    assert!(cell.names().is_empty());

    fs::File::create(cell.work.join("big")).unwrap().set_len(LIMITS.disk_bytes + 1).unwrap();
    let error = Sandbox::start(&cell.sandbox("true")).err().unwrap().to_string();
    assert!(error.ends_with("the work folder: it went past the limit of 4 MiB of disk"), "{error}");
}
