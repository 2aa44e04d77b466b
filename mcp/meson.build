subdir('protocol')
subdir('python')
subdir('tools')
subdir('server')
