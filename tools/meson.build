subdir('cli')
subdir('run')
subdir('ctl')
subdir('packaging')
