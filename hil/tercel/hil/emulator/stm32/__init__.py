"""Models of the STM32 peripherals, with the registers and bits that ST defines for them."""
