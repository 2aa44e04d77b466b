foreach name : ['call', 'hog']
  executable(name, name + '.cpp', link_args: '-static-pie')
endforeach
