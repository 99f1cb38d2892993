//! Runs a whole cluster on one thread, on a simulated network, disks and clock, as one seed dictates.
//!
//! The code under test does not change. Inside a host, the ordinary TCP and UDP sockets, name
//! lookups, files, timers and blocking jobs belong to the simulation. The names follow turmoil's.
//!
//! ```
//! use wakeline::io::{self, AsyncReadExt, AsyncWriteExt};
//! use wakeline::net::{TcpListener, TcpStream};
//!
//! wakeline_sim::Builder::new().for_each_seed(20, |sim| {
//!     sim.host("echo", || async {
//!         let listener = TcpListener::bind("0.0.0.0:7").await?;
//!         loop {
//!             let (stream, _) = listener.accept().await?;
//!             wakeline::spawn(async move { io::copy(&stream, &mut &stream).await });
//!         }
//!     });
//!     sim.client("client", async {
//!         let mut stream = TcpStream::connect("echo:7").await?;
//!         stream.write_all(b"hello").await?;
//!         stream.close().await?;
//!         let mut reply = String::new();
//!         stream.read_to_string(&mut reply).await?;
//!         assert_eq!(reply, "hello");
//!         Ok(())
//!     });
//!     sim.run()
//! });
//! ```

mod backend;
mod builder;
mod chaos;
mod context;
mod disk;
mod faults;
mod history;
mod host;
mod names;
mod net;
#[cfg_attr(
    all(feature = "override-libc", target_os = "linux"),
    path = "overrides/linux.rs"
)]
#[cfg_attr(
    not(all(feature = "override-libc", target_os = "linux")),
    path = "overrides/none.rs"
)]
mod overrides;
mod queue;
mod report;
mod seeds;
mod shrink;
mod sim;
mod sweep;
mod trace;
mod world;

pub use builder::Builder;
pub use chaos::Chaos;
pub use context::{
    elapsed, hold, in_simulation, lookup, partition, partition_oneway, random, random_range,
    release, repair, repair_oneway, reverse_lookup, seed, sim_elapsed, since_epoch,
};
pub use disk::DiskState;
pub use history::History;
pub use names::{ToIpAddr, ToIpAddrs};
pub use sim::Sim;

/// What hosts, clients and simulations return.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
