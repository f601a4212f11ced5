root = meson.project_source_root()
install_subdir(root / 'presets', install_dir: 'share/warpjack')
install_subdir(root / 'docs', install_dir: 'share/doc/warpjack')
install_subdir(root / 'examples', install_dir: 'share/doc/warpjack', exclude_directories: 'tremolo/build')
install_data(root / 'README.md', root / 'CHANGELOG.md', install_dir: 'share/doc/warpjack')
# The manual links to these as they lie in the source tree.
install_symlink('presets', pointing_to: '../../warpjack/presets', install_dir: 'share/doc/warpjack')
install_symlink('include', pointing_to: '../../../../include', install_dir: 'share/doc/warpjack/src')
install_data('completion.bash', rename: 'warpjack', install_dir: 'share/bash-completion/completions')

# The options in the page are those that the program prints.
if not meson.is_cross_build()
  custom_target('warpjack.1', input: 'warpjack.1.in', output: 'warpjack.1', capture: true,
    command: [find_program('manual.sh'), program, '@INPUT@'], install: true, install_dir: 'share/man/man1')
endif

foreach unit, instance : {'warpjack.service': 'warpjack', 'warpjack@.service': '%i'}
  configure_file(input: 'warpjack.service.in', output: unit, install_dir: 'lib/systemd/system',
    configuration: {'program': get_option('prefix') / 'bin/warpjack', 'instance': instance})
endforeach
install_data('warpjack-jackd.service', install_dir: 'lib/systemd/system')
install_data('sysusers.conf', rename: 'warpjack.conf', install_dir: 'lib/sysusers.d')
install_data('warpjack.conf', 'jackd.conf', install_dir: 'share/warpjack/etc')
