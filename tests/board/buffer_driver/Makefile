obj-m := buffer_driver.o
