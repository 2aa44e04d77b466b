subdir('protocol')
subdir('tools')
subdir('server')
