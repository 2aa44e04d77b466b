subdir('attach')
subdir('run')
subdir('ctl')
subdir('policy')
