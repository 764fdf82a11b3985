/*
 * A driver of our own that looks like u-dma-buf: /dev/udmabuf0, with the files in sysfs that choose and
 * describe its mappings. A page enters a mapping when it is first touched, so the page tables also show
 * which mapping a copy went through. The last page gives a bus error.
 */
#include <linux/dma-mapping.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/version.h>

#define BYTES SZ_2M
#define TYPE_BITS 3
#define WITHOUT_O_SYNC 4

static struct platform_device *owner;
static struct class *class;
static dma_addr_t address;
static unsigned int mode = 1;

static vm_fault_t add_page(struct vm_fault *fault)
{
	if (fault->pgoff == BYTES / PAGE_SIZE - 1)
		return VM_FAULT_SIGBUS;
	return vmf_insert_pfn(fault->vma, fault->address, PHYS_PFN(address) + fault->pgoff);
}

static const struct vm_operations_struct mapping_calls = { .fault = add_page };

static int map(struct file *file, struct vm_area_struct *vma)
{
	unsigned int type = file->f_flags & O_SYNC || mode & WITHOUT_O_SYNC ? mode & TYPE_BITS : 0;

	if (vma->vm_pgoff + vma_pages(vma) > BYTES / PAGE_SIZE)
		return -EINVAL;
	if (type)
		vma->vm_page_prot = type == 1 ? pgprot_noncached(vma->vm_page_prot) :
						pgprot_writecombine(vma->vm_page_prot);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND);
#else
	vma->vm_flags |= VM_IO | VM_PFNMAP | VM_DONTEXPAND;
#endif
	vma->vm_ops = &mapping_calls;
	return 0;
}

#define SHOW(name, ...)                                                                            \
	static ssize_t name##_show(struct device *device, struct device_attribute *it, char *text) \
	{                                                                                          \
		return sprintf(text, __VA_ARGS__);                                                 \
	}

SHOW(phys_addr, "%pad\n", &address)
SHOW(size, "%d\n", BYTES)
SHOW(driver_version, "5.0.0\n")
SHOW(sync_mode, "%u\n", mode)

static ssize_t sync_mode_store(struct device *device, struct device_attribute *it, const char *text, size_t len)
{
	return kstrtouint(text, 0, &mode) ?: len;
}

/* An emulator has no caches to sync. */
static ssize_t sync_store(struct device *device, struct device_attribute *it, const char *text, size_t len)
{
	return len;
}

static DEVICE_ATTR(sync_for_cpu, 0200, NULL, sync_store);
static DEVICE_ATTR(sync_for_device, 0200, NULL, sync_store);
static DEVICE_ATTR_RO(phys_addr);
static DEVICE_ATTR_RO(size);
static DEVICE_ATTR_RO(driver_version);
static DEVICE_ATTR_RW(sync_mode);
static struct attribute *buffer_attrs[] = { &dev_attr_phys_addr.attr, &dev_attr_size.attr,
					    &dev_attr_driver_version.attr, &dev_attr_sync_mode.attr,
					    &dev_attr_sync_for_cpu.attr, &dev_attr_sync_for_device.attr, NULL };
ATTRIBUTE_GROUPS(buffer);

static const struct file_operations calls = { .owner = THIS_MODULE, .mmap = map };

/* It stays until the board is turned off. */
static int __init start(void)
{
	int major = register_chrdev(0, "udmabuf", &calls);

	owner = platform_device_register_simple("buffer-owner", 0, NULL, 0);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
	class = class_create("u-dma-buf");
#else
	class = class_create(THIS_MODULE, "u-dma-buf");
#endif
	if (major < 0 || IS_ERR(owner) || IS_ERR(class) || dma_coerce_mask_and_coherent(&owner->dev, DMA_BIT_MASK(32)) ||
	    !dma_alloc_coherent(&owner->dev, BYTES, &address, GFP_KERNEL))
		return -ENOMEM;
	return PTR_ERR_OR_ZERO(device_create_with_groups(class, &owner->dev, MKDEV(major, 0), NULL, buffer_groups, "udmabuf0"));
}

module_init(start);
MODULE_LICENSE("Dual MIT/GPL");
