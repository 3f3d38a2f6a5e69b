# shellcheck shell=bash
# Source this file, then call the require_* functions. Each makes a tool available, or exits with installation advice.
# They try the installed programs, then micromamba or conda, then rustup and the system's package manager.
# Written for bash 3.2, which macOS ships.

# resolve_path BASE_DIRECTORY PATH: prints PATH as an absolute path.
resolve_path() { if [[ $2 == /* ]]; then printf '%s\n' "$2"; else printf '%s\n' "$1/$2"; fi; }

ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
TOOLCHAIN=$(resolve_path "$PWD" "${DOORBUSTER_TOOLCHAIN:-$ROOT/.toolchain}")

RUST_VERSION=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$ROOT/Cargo.toml")
NODE_VERSION=26
RUSTUP_TIMEOUT_SECONDS=${DOORBUSTER_RUSTUP_SECONDS:-300}
WASM_TARGET=wasm32-unknown-unknown

# Often installed, but missing from an ordinary user's PATH.
PATH=$PATH:${CARGO_HOME:-${HOME:-}/.cargo}/bin:/usr/local/sbin:/usr/sbin
export PATH

log_info() { printf '==> %s\n' "$*" >&2; }

exit_with_error() {
  printf 'error: %s\n' "$1" >&2
  shift
  [[ $# -eq 0 ]] || printf '  %s\n' "$@" >&2
  exit 1
}

has_command() { command -v "$1" >/dev/null 2>&1; }

# Prints the path of the first of these commands that exists.
find_first_command() {
  local name
  for name; do command -v "$name" && return; done
  return 1
}

# run_with_timeout TIMEOUT_SECONDS COMMAND...: macOS has no timeout(1).
run_with_timeout() {
  local timeout_seconds=$1 deadline=$((SECONDS + $1)) pid
  shift
  "$@" >&2 &
  pid=$!
  while kill -0 "$pid" 2>/dev/null; do
    if [[ $SECONDS -ge $deadline ]]; then
      kill "$pid" 2>/dev/null || true
      wait "$pid" 2>/dev/null || true
      log_info "$1 timed out after $timeout_seconds seconds"
      return 1
    fi
    sleep 1
  done
  wait "$pid"
}

# Prints the absolute path of cargo's output directory.
get_target_directory() { resolve_path "$ROOT" "${CARGO_TARGET_DIR:-target}"; }

# --- micromamba and conda ---

# Both are often shell functions, which a script can only find through these variables.
find_conda() { find_first_command micromamba "${MAMBA_EXE:-micromamba}" conda "${CONDA_EXE:-conda}"; }

# read_environment_spec FILE: omits comments, so that editing one does not cause a reinstall.
read_environment_spec() { grep -v '^ *#' "$1"; }

create_conda_environment() {
  local conda installed_spec=$TOOLCHAIN/.doorbuster-environment.yml create=(create --yes)
  [[ -f $installed_spec &&
    $(read_environment_spec "$installed_spec") == "$(read_environment_spec "$ROOT/environment.yml")" ]] && return
  [[ -z ${conda_failed:-} ]] && conda=$(find_conda) || return 1

  # DOORBUSTER_TOOLCHAIN can name any directory: delete only one that this script created.
  if [[ -f $installed_spec || $TOOLCHAIN == "$ROOT/.toolchain" ]]; then
    rm -rf "$TOOLCHAIN"
  elif [[ -e $TOOLCHAIN ]] && ! rmdir "$TOOLCHAIN" 2>/dev/null; then
    exit_with_error "$TOOLCHAIN is not empty, and contains no complete Doorbuster toolchain." \
      "Remove it, or set DOORBUSTER_TOOLCHAIN to a new directory."
  fi

  log_info "Installing environment.yml into $TOOLCHAIN with ${conda##*/} (once)"
  [[ ${conda##*/} != conda ]] || create=(env create)
  if ! "$conda" "${create[@]}" --prefix "$TOOLCHAIN" --file "$ROOT/environment.yml" >&2; then
    log_info "${conda##*/} failed; trying other installers"
    rm -rf "$TOOLCHAIN"
    conda_failed=1
    return 1
  fi
  cp "$ROOT/environment.yml" "$installed_spec"
}

# The environment goes last on PATH, so that its older Rust never shadows the active toolchain.
append_conda_to_path() { create_conda_environment && PATH=$PATH:$TOOLCHAIN/bin; }

# install_conda_program COMMAND PACKAGE...: uses a separate environment, so that the pinned versions do not change.
install_conda_program() {
  local conda name=$1 prefix=$TOOLCHAIN/extras/$1
  shift
  create_conda_environment || return 1
  if [[ ! -x $prefix/bin/$name ]]; then
    conda=$(find_conda) || return 1
    log_info "Installing $* with ${conda##*/}"
    rm -rf "$prefix"
    "$conda" create --yes --prefix "$prefix" --override-channels -c conda-forge "$@" >&2 || return 1
  fi
  PATH=$prefix/bin:$PATH
}

# --- The system's package manager ---

# Prints the command that installs packages here.
get_install_command() {
  if has_command apt-get; then echo 'apt-get install -y --no-install-recommends'
  elif has_command dnf; then echo 'dnf install -y'
  elif has_command pacman; then echo 'pacman -S --needed --noconfirm'
  elif has_command apk; then echo 'apk add'
  elif has_command brew; then echo 'brew install'
  else return 1
  fi
}

# Prints this system's package names for each @alias. Any other argument is already a package name.
get_package_names() {
  local manager package
  manager=$(get_install_command) || true
  for package; do
    case ${manager%% *}:$package in
      apt-get:@cc) echo build-essential ;;
      pacman:@cc) echo base-devel ;;
      apk:@cc) echo build-base ;;
      *:@cc) echo gcc ;;
      # The core packages set up no system service.
      apt-get:@mysql) echo mariadb-server-core mariadb-client-core ;;
      dnf:@mysql) echo mariadb-server ;;
      brew:@mysql) echo mysql ;;
      *:@mysql) echo mariadb ;;
      apt-get:@mysqldump | apk:@mysqldump) echo mariadb-client ;;
      brew:@mysqldump) echo mysql ;;
      *:@mysqldump) echo mariadb ;;
      apt-get:@faketime) echo faketime ;;
      *:@faketime) echo libfaketime ;;
      apt-get:@redis) echo redis-server ;;
      dnf:@redis | pacman:@redis) echo valkey ;;
      *:@redis) echo redis ;;
      brew:@node) echo node ;;
      *:@node) echo nodejs npm ;;
      dnf:shellcheck) echo ShellCheck ;;
      *) echo "$package" ;;
    esac
  done | paste -s -d ' ' -
}

run_as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"
  elif ! has_command sudo; then return 1
  elif [[ -t 0 ]]; then sudo "$@"
  else sudo -n "$@" # No terminal is available for a password prompt.
  fi
}

install_system_packages() {
  local install arguments
  install=$(get_install_command) || return 1
  read -r -a arguments <<<"$install $(get_package_names "$@")"
  log_info "Running: ${arguments[*]}"
  case ${arguments[0]} in
    brew) "${arguments[@]}" ;;
    apt-get)
      # One unreachable source fails the update, although the others may still work.
      if [[ -z ${apt_updated:-} ]]; then run_as_root apt-get update || true; fi
      apt_updated=1
      run_as_root env DEBIAN_FRONTEND=noninteractive "${arguments[@]}"
      ;;
    *) run_as_root "${arguments[@]}" ;;
  esac >&2
}

# Prints instructions for installing these packages.
get_install_hint() {
  local install
  if ! install=$(get_install_command); then
    echo "Install these packages and put them on PATH: $(get_package_names "$@")"
  elif [[ $install == brew* || $EUID -eq 0 ]]; then
    echo "Run: $install $(get_package_names "$@")"
  else
    echo "Run: sudo $install $(get_package_names "$@")"
  fi
}

# --- Rust ---

is_rust_current() {
  local version
  cargo --version >/dev/null 2>&1 && version=$(rustc --version 2>/dev/null) || return 1
  [[ $version =~ ^rustc\ 1\.([0-9]+) && ${BASH_REMATCH[1]} -ge ${RUST_VERSION#1.} ]]
}

# has_wasm_target RUSTC
has_wasm_target() { [[ -d $("$1" --print target-libdir --target "$WASM_TARGET") ]]; }

has_linters() { cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1; }

# Behind some firewalls rustup blocks indefinitely, so it runs with a timeout.
run_rustup() {
  has_command rustup || return 1
  log_info "Running: rustup $* (timeout $RUSTUP_TIMEOUT_SECONDS seconds; set DOORBUSTER_RUSTUP_SECONDS to change it)"
  run_with_timeout "$RUSTUP_TIMEOUT_SECONDS" rustup "$@"
}

# Selects RUST_VERSION for this script only: the user's default toolchain does not change.
install_rust() {
  local cargo
  has_command rustup || install_system_packages rustup || return 1
  # Fedora's package contains only the installer.
  if ! has_command rustup && has_command rustup-init; then
    rustup-init -y --no-modify-path --default-toolchain none >&2 || return 1
  fi
  run_rustup toolchain install "$RUST_VERSION" --no-self-update --profile minimal \
    --target "$WASM_TARGET" --component rustfmt,clippy || return 1
  cargo=$(rustup which --toolchain "$RUST_VERSION" cargo) || return 1
  export RUSTUP_TOOLCHAIN=$RUST_VERSION
  PATH=${cargo%/*}:$PATH
}

require_c_compiler() {
  # Run it: on macOS `cc` exists as a stub before the compiler is installed.
  cc --version >/dev/null 2>&1 && return
  [[ $OSTYPE != darwin* ]] || exit_with_error "A C compiler is missing." "Run: xcode-select --install"
  install_system_packages @cc && has_command cc && return
  exit_with_error "A C compiler is missing." "$(get_install_hint @cc)"
}

# Exports DOORBUSTER_BROWSER_TOOLCHAIN, which build.rs reads, if the active toolchain lacks WASM_TARGET. Otherwise
# unsets it.
require_browser_toolchain() {
  if has_wasm_target rustc; then
    unset DOORBUSTER_BROWSER_TOOLCHAIN
    return
  fi
  if [[ -z ${DOORBUSTER_BROWSER_TOOLCHAIN:-} ]]; then
    if create_conda_environment; then
      DOORBUSTER_BROWSER_TOOLCHAIN=$TOOLCHAIN
    elif run_rustup target add "$WASM_TARGET" && has_wasm_target rustc; then
      return
    else
      exit_with_error "Rust's $WASM_TARGET target is missing." "Run: rustup target add $WASM_TARGET" \
        "Or install micromamba or conda, and run this again."
    fi
  fi
  DOORBUSTER_BROWSER_TOOLCHAIN=$(resolve_path "$PWD" "$DOORBUSTER_BROWSER_TOOLCHAIN")
  export DOORBUSTER_BROWSER_TOOLCHAIN
  has_wasm_target "$DOORBUSTER_BROWSER_TOOLCHAIN/bin/rustc" ||
    exit_with_error "DOORBUSTER_BROWSER_TOOLCHAIN=$DOORBUSTER_BROWSER_TOOLCHAIN has no bin/rustc with $WASM_TARGET."
  log_info "Using $("$DOORBUSTER_BROWSER_TOOLCHAIN/bin/rustc" --version) for the browser bundle"
}

require_rust() {
  require_c_compiler
  is_rust_current || { install_rust && is_rust_current; } ||
    exit_with_error "Rust $RUST_VERSION or later is missing." \
      "Install rustup (https://rustup.rs), then run: rustup update stable && rustup target add $WASM_TARGET"
  log_info "Using $(rustc --version)"
  require_browser_toolchain
}

require_linters() {
  has_linters || { run_rustup component add rustfmt clippy && has_linters; } ||
    exit_with_error "rustfmt or clippy is missing." "Run: rustup component add rustfmt clippy"
}

# run_browser_clippy ARGUMENT...: runs the Clippy of the toolchain that builds the browser bundle.
run_browser_clippy() {
  local directory=${DOORBUSTER_BROWSER_TOOLCHAIN:+$DOORBUSTER_BROWSER_TOOLCHAIN/bin}
  if [[ -z $directory ]]; then
    cargo clippy "$@"
  else
    # `cargo clippy` would find the active toolchain's cargo-clippy on PATH.
    CARGO=$directory/cargo RUSTC=$directory/rustc "$directory/cargo-clippy" clippy "$@"
  fi
}

# --- Everything else ---

# require_server TITLE PACKAGE COMMAND...: any one of the commands is sufficient.
require_server() {
  local title=$1 package=$2 program_path
  shift 2
  program_path=$(find_first_command "$@") || { append_conda_to_path && program_path=$(find_first_command "$@"); } ||
    { install_system_packages "$package" && program_path=$(find_first_command "$@"); } ||
    exit_with_error "$title is missing: found neither $1 nor $2." "$(get_install_hint "$package")" \
      "Or install micromamba or conda, and run this again."
  log_info "Using $program_path"
}

require_servers() {
  require_server "MySQL or MariaDB" @mysql mysqld mariadbd
  require_server "Redis or Valkey" @redis redis-server valkey-server
}

require_mysqldump() {
  has_command mysqldump || { append_conda_to_path && has_command mysqldump; } ||
    { install_system_packages @mysqldump && has_command mysqldump; } ||
    exit_with_error "mysqldump is missing." "$(get_install_hint @mysqldump)"
}

require_faketime() {
  has_command faketime || { install_system_packages @faketime && has_command faketime; } ||
    exit_with_error "faketime is missing." "$(get_install_hint @faketime)"
}

is_node_current() {
  has_command npm && [[ $(node --version 2>/dev/null) =~ ^v([0-9]+) && ${BASH_REMATCH[1]} -ge $NODE_VERSION ]]
}

require_node() {
  is_node_current || { install_conda_program node "nodejs>=$NODE_VERSION" && is_node_current; } ||
    { install_system_packages @node && is_node_current; } ||
    exit_with_error "Node.js $NODE_VERSION or later with npm is missing." \
      "Install it from https://nodejs.org, or install micromamba or conda, and run this again."
  log_info "Using Node.js $(node --version)"
}

find_chromium() {
  find_first_command chromium chromium-browser google-chrome google-chrome-stable \
    "/Applications/Chromium.app/Contents/MacOS/Chromium" \
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
}

# Ubuntu's package is a snap and Homebrew's is unsigned: Playwright's own build works better.
has_chromium_package() { [[ $OSTYPE != darwin* ]] && ! grep -qs '^ID=ubuntu' /etc/os-release; }

# Exports CHROMIUM, or leaves it unset if Playwright installs its own browser.
require_chromium() {
  local program_path=""
  if [[ -n ${CHROMIUM:-} ]]; then
    program_path=$(find_first_command "$CHROMIUM") ||
      exit_with_error "CHROMIUM is set to $CHROMIUM, which is not a program."
  elif ! program_path=$(find_chromium) && has_chromium_package && install_system_packages chromium; then
    program_path=$(find_chromium) || true
  fi
  if [[ -n $program_path ]]; then
    export CHROMIUM=$program_path
    log_info "Using $CHROMIUM"
    return
  fi

  unset CHROMIUM
  require_node
  log_info "Installing Playwright's Chromium"
  # The lock file pins the Playwright version, which determines the browser build.
  (cd "$ROOT/end2end" && npm ci && npx playwright install chromium) >&2 ||
    exit_with_error "Chromium is missing." "$(get_install_hint chromium)" \
      "Or set CHROMIUM to the path of Chromium or Chrome."
}

# require_program COMMAND PACKAGE...: the packages default to the command's name.
require_program() {
  local name=$1
  [[ $# -eq 1 ]] || shift
  has_command "$name" || { install_conda_program "$name" "$@" && has_command "$name"; } ||
    { install_system_packages "$@" && has_command "$name"; } ||
    exit_with_error "$name is missing." "$(get_install_hint "$@")"
}
