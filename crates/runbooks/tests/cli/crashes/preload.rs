//! Loaded into the binary with `LD_PRELOAD`, and steered by two files in `FAULT_FOLDER`:
//!
//! - `fault` holds `KIND N`. The fault strikes at the Nth commit from now, and the file goes.
//! - `clock` holds the seconds by which the wall clock is ahead.
//!
//! A commit is known by its frame in SQLite's log (<https://sqlite.org/fileformat.html#wal_file_format>),
//! so the count does not depend on how the journal is opened, checkpointed or closed. For PostgreSQL it is
//! the query `COMMIT`, which the server carries out whatever then becomes of its sender.

use std::ffi::{CStr, c_char, c_int, c_long, c_void};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, mem, ptr, slice};

const CLOCK_REALTIME: c_int = 0;
const EIO: c_int = 5;
const ENOSPC: c_int = 28;
const SIGKILL: c_int = 9;
const FRAME_HEADER_BYTES: usize = 24;

/// The kind of fault that has struck this process.
static STRUCK: Mutex<String> = Mutex::new(String::new());

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    safe fn raise(signal: c_int) -> c_int;
    safe fn __errno_location() -> &'static mut c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pwrite64(fd: c_int, bytes: *const u8, count: usize, offset: i64) -> isize {
    if let Some(file) = journal_file(fd) {
        // SAFETY: the caller passes `count` readable bytes.
        let written = unsafe { slice::from_raw_parts(bytes, count) };
        // Only the last frame of a transaction gives the size of the database.
        let is_commit =
            file.ends_with("-wal") && count == FRAME_HEADER_BYTES && written[4..8] != [0; 4];
        let mut struck = STRUCK.lock().unwrap();
        if is_commit && let Some(kind) = count_down() {
            *struck = kind;
        }
        match struck.as_str() {
            "KillBefore" => _ = raise(SIGKILL),
            "Full" => return fail(ENOSPC).into(),
            "FullOnce" => {
                struck.clear();
                return fail(ENOSPC).into();
            }
            _ => {}
        }
    }
    type Real = unsafe extern "C" fn(c_int, *const u8, usize, i64) -> isize;
    // SAFETY: that is its type, and the arguments are the caller's.
    unsafe { real::<Real>(c"pwrite64")(fd, bytes, count, offset) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn send(fd: c_int, bytes: *const u8, count: usize, flags: c_int) -> isize {
    // SAFETY: the caller passes `count` readable bytes.
    let is_commit = unsafe { slice::from_raw_parts(bytes, count) }.ends_with(b"COMMIT\0");
    // Held to the end, so that no other thread commits meanwhile.
    let turn = is_commit.then(|| STRUCK.lock().unwrap());
    let kind = turn.as_ref().and_then(|_| count_down());
    type Real = unsafe extern "C" fn(c_int, *const u8, usize, c_int) -> isize;
    let sent = match kind.as_deref() {
        Some("KillBefore") => 0,
        // SAFETY: that is its type, and the arguments are the caller's.
        _ => unsafe { real::<Real>(c"send")(fd, bytes, count, flags) },
    };
    if kind.is_some() {
        raise(SIGKILL);
    }
    sent
}

#[unsafe(no_mangle)]
extern "C" fn fsync(fd: c_int) -> c_int {
    sync(c"fsync", fd)
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(fd: c_int) -> c_int {
    sync(c"fdatasync", fd)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut [c_long; 2]) -> c_int {
    let ahead = (clock == CLOCK_REALTIME).then(|| read("clock")?.parse().ok()).flatten();
    type Real = unsafe extern "C" fn(c_int, *mut [c_long; 2]) -> c_int;
    // SAFETY: that is its type, and the caller passes a `timespec`, which starts with the seconds.
    unsafe {
        let code = real::<Real>(c"clock_gettime")(clock, time);
        (*time)[0] += ahead.unwrap_or(0);
        code
    }
}

fn sync(name: &CStr, fd: c_int) -> c_int {
    // SAFETY: both functions have that type.
    let code = unsafe { real::<extern "C" fn(c_int) -> c_int>(name) }(fd);
    match journal_file(fd).map(|_| STRUCK.lock().unwrap().clone()).as_deref() {
        Some("KillAfter") => raise(SIGKILL),
        Some("SyncFails") => fail(EIO).into(),
        _ => code,
    }
}

/// Gives the fault's kind if this commit is the one.
fn count_down() -> Option<String> {
    let fault = read("fault")?;
    let (kind, left) = fault.split_once(' ')?;
    match left.parse::<u32>().ok()? {
        1 => fs::remove_file(path("fault")?).ok().map(|()| kind.into()),
        left => fs::write(path("fault")?, format!("{kind} {}", left - 1)).ok().and(None),
    }
}

fn journal_file(fd: c_int) -> Option<String> {
    let path = fs::read_link(format!("/proc/self/fd/{fd}")).ok()?;
    Some(path.file_name()?.to_str()?.to_owned()).filter(|name| name.starts_with("journal.db"))
}

fn path(name: &str) -> Option<PathBuf> {
    Some(Path::new(&env::var_os("FAULT_FOLDER")?).join(name))
}

fn read(name: &str) -> Option<String> {
    fs::read_to_string(path(name)?).ok()
}

fn fail(errno: c_int) -> i8 {
    *__errno_location() = errno;
    -1
}

/// The C library's own function, whose type must be `F`.
unsafe fn real<F>(name: &CStr) -> F {
    const RTLD_NEXT: *mut c_void = ptr::without_provenance_mut(usize::MAX);
    // SAFETY: the name ends in a NUL, and the caller vouches for the type.
    unsafe { mem::transmute_copy(&dlsym(RTLD_NEXT, name.as_ptr())) }
}
