# What the other scripts share: their folders, quiet steps, and environments from conda-forge.
# shellcheck disable=SC2034 # Those scripts use the variables.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
cache=${OUTCORE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/outcore}
mkdir -p "$cache"

# step TEXT COMMAND… prints the text, and keeps the command's output in $log unless the command fails.
# Of a build's output it passes on each quarter of the way, and the notice that StarPU is being built.
step() {
  [[ -z $1 ]] || echo "$1"
  shift
  local line status=0 shown=0
  : >"${log:?}"
  "$@" 2>&1 | tee "$log" | while IFS= read -r line; do
    [[ $line != "Building StarPU"* ]] || echo "$line"
    if [[ $line =~ ^\[([0-9]+)/([0-9]{2,})\] ]] && ((4 * BASH_REMATCH[1] / BASH_REMATCH[2] > shown)); then
      shown=$((4 * BASH_REMATCH[1] / BASH_REMATCH[2]))
      echo "  ${BASH_REMATCH[1]} of ${BASH_REMATCH[2]} steps after $SECONDS s"
    fi
  done || status=$?
  ((status == 0)) || { tail -n 60 "$log" && echo "That step failed. Its whole output is in $log."; }
  return "$status"
}

conda_tool() { type -P micromamba mamba conda | head -n 1; }

# conda_environment NAME ARGUMENT… makes $cache/NAME from conda-forge, unless it was made with these arguments.
conda_environment() {
  local folder=$cache/$1 tool
  shift
  [[ ! -e $folder/complete || $(<"$folder/complete") != "$*" ]] || return 0
  tool=$(conda_tool) || true
  if [[ -z $tool ]]; then
    echo "This needs micromamba, mamba or conda on the PATH. None of them needs root, and micromamba is one file."
    return 1
  fi
  rm -rf "$folder"
  step "Installing packages from conda-forge into $folder" \
    "$tool" create --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
  echo "$*" >"$folder/complete"
}

# The packages that give the compilers their plain names would also add options that StarPU's libtool misreads.
conda_machine=$(uname -m | sed s/x86_//)
conda_build_packages=("gxx_linux-$conda_machine=13" cmake ninja make patch pkg-config openblas
  "libopenblas=*=pthreads*" libhwloc fmt nlohmann_json tomlplusplus fast_float xxhash zlib "hdf5=*=nompi*"
  "libarchive=*=lgpl*")

# build_with NAME makes the builds that follow take their compilers and libraries from that environment.
build_with() {
  local folder=$cache/$1
  # hwloc's description asks for that of libxml2, which only a static link would need, and which is not there.
  sed -i '/^Requires.private/d' "$folder/lib/pkgconfig/hwloc.pc"
  export PATH=$folder/bin:$PATH CMAKE_PREFIX_PATH=$folder PKG_CONFIG_PATH=$folder/lib/pkgconfig
  CC=$folder/bin/$(uname -m)-conda-linux-gnu-gcc
  export CC CXX=${CC%gcc}g++
}
