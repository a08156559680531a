quay_includes = include_directories('.')
install_subdir('quay', install_dir: get_option('includedir'))
