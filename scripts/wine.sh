# What scripts/install-wine and scripts/test-windows share.
wine_cache="${NOTEWELL_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/notewell-dev}/wine"

# Makes Wine use this prefix, or else a new one in $scratch. On exit its programs are ended, and $scratch is deleted.
use_prefix() {
  scratch=$(mktemp -d)
  WINEPREFIX="${1:-$scratch/prefix}"
  mkdir "$scratch/home" "$WINEPREFIX"
  # Wine links the profile's folders to those in HOME, and hands every variable on to Windows programs.
  # NumPy needs Microsoft's own C runtime. The others would open dialogs, or add entries to the desktop's menu.
  wine_environment=(
    env -i PATH="$PATH" HOME="$scratch/home" TMPDIR="$scratch" LANG=C.UTF-8 ${CI:+CI="$CI"}
    WINEPREFIX="$WINEPREFIX" WINEDEBUG=-all WINEPATH='C:\python;C:\python\Scripts'
    WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winedbg.exe,winemenubuilder.exe='
  )
  # Debian's Wine has no preloader, so a heap that is placed at random now and then keeps a program from starting.
  if setarch --addr-no-randomize true 2>/dev/null; then
    wine_environment+=(setarch --addr-no-randomize)
  fi
  trap 'stop_wine; rm -rf "$scratch"' EXIT
}

# Python under Wine crashes unless its streams are pipes. Wine's services hold those open until they are stopped.
piped() {
  : | (
    trap stop_wine EXIT
    "${wine_environment[@]}" "$@"
  ) 2>&1 | cat
}

stop_wine() {
  "${wine_environment[@]}" wineserver --kill || true
  "${wine_environment[@]}" wineserver --wait
}
