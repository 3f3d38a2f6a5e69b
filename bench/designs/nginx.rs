//! The nginx + Lua design.

use anyhow::Result;
use doorbuster::local_servers::free_port;

use super::redis_store::RESERVE_SCRIPT;
use crate::{process::Process, shop::ShopInstance};

const DEBIAN_MODULES: &str =
    "load_module /usr/lib/nginx/modules/ndk_http_module.so; load_module /usr/lib/nginx/modules/ngx_http_lua_module.so;";

pub fn start_nginx(shop: &ShopInstance) -> Result<Process> {
    let (program, modules, library) = match which::which("openresty") {
        Ok(program) => (program, "", "resty.redis"),
        Err(_) => (which::which("nginx").unwrap_or_else(|_| "/usr/sbin/nginx".into()), DEBIAN_MODULES, "nginx.redis"),
    };
    let (port, redis_url) = (free_port()?, url::Url::parse(&shop.redis.url())?);
    let configuration = include_str!("nginx.conf")
        .replace("@MODULES@", modules)
        .replace("@WORKERS@", &std::thread::available_parallelism()?.to_string())
        .replace("@REDIS_LIBRARY@", library)
        .replace("@PORT@", &port.to_string())
        .replace("@REDIS_PORT@", &shop.redis.daemon.port.to_string())
        .replace("@REDIS_PASSWORD@", redis_url.password().unwrap_or_default())
        .replace("@SCRIPT@", RESERVE_SCRIPT)
        .replace("@SCRIPT_HASH@", redis::Script::new(RESERVE_SCRIPT).get_hash());
    let directory = shop.environment.create_directory("nginx")?;
    std::fs::write(directory.join("nginx.conf"), configuration)?;
    Process::start(
        &program,
        &["-p", &directory.to_string_lossy(), "-c", "nginx.conf", "-e", "stderr"],
        &directory,
        port,
    )
}
