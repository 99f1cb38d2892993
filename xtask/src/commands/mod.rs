//! One file a command.

pub(crate) mod api_diff;
pub(crate) mod bench;
pub(crate) mod console;
pub(crate) mod cross_check;
pub(crate) mod drop_in;
pub(crate) mod interop;
pub(crate) mod load;
pub(crate) mod loom;
pub(crate) mod package_check;
pub(crate) mod platforms;
pub(crate) mod sanitize;
pub(crate) mod semver;
pub(crate) mod sim;
pub(crate) mod soak;
pub(crate) mod test_all;
