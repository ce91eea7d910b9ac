project('consumer', 'c')

horae = import('cmake').subproject('horae')
executable('main', 'main.c', dependencies: horae.dependency('horae'))
shared_module('plugin', 'main.c', dependencies: horae.dependency('horae'))

foreach engine : ['sqlite', 'postgres']
  executable(engine, engine + '.c',
    dependencies: [horae.dependency('horae_' + engine), horae.dependency('horae')])
endforeach

executable('main_shared', 'main.c', dependencies: horae.dependency('horae_shared'),
  build_by_default: false)
