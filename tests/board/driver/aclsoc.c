/*
 * A driver of our own that acts as Altera's does. Each mmap of /dev/acl0 gets new DMA memory,
 * strongly ordered, which goes with its last mapping; read() gives a buffer's address.
 * /dev/acl-registers maps a register page, which board/fix-driver must leave alone.
 */
#include <linux/dma-mapping.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/uaccess.h>

/* The system registers of QEMU's Versatile Express. */
#define REGISTERS 0x10000000

#define SLOTS 204
#define SEARCHED_SLOTS 128
#define COMMAND_BAR 23
#define GET_ADDRESS 16

/* Ways to answer badly, each in /sys/module/aclsoc_drv/parameters. */
static int address_error;
module_param(address_error, int, 0644);
MODULE_PARM_DESC(address_error, "is added to every address given");

static bool stale_address;
module_param(stale_address, bool, 0644);
MODULE_PARM_DESC(stale_address, "keeps unmapped buffers, as a child of fork does, so that a new one in the same place gets the old one's address");

static bool no_address;
module_param(no_address, bool, 0644);
MODULE_PARM_DESC(no_address, "finds no buffer, and reports no error");

static int live_buffers;
module_param(live_buffers, int, 0444);
MODULE_PARM_DESC(live_buffers, "counts the buffers that have not been freed");

struct request_words {
	u32 bar_id, command;
	u32 __user *address;
	unsigned long __user *mapping;
	u32 size, unused;
};

/* One table for all processes. A slot is free while its `start` is 0. */
static struct slot {
	unsigned long start;
	size_t size;
	void *memory;
	dma_addr_t handle;
	unsigned int mappings;
} slots[SLOTS];
static DEFINE_MUTEX(slots_lock);
static struct miscdevice buffers;

static void free_slot(struct slot *slot)
{
	if (!slot->start)
		return;
	dma_free_coherent(buffers.this_device, slot->size, slot->memory, slot->handle);
	live_buffers--;
	slot->start = 0;
}

static void add_mapping(struct vm_area_struct *vma)
{
	struct slot *slot = vma->vm_private_data;

	mutex_lock(&slots_lock);
	slot->mappings++;
	mutex_unlock(&slots_lock);
}

static void drop_mapping(struct vm_area_struct *vma)
{
	struct slot *slot = vma->vm_private_data;

	mutex_lock(&slots_lock);
	if (!--slot->mappings && !stale_address)
		free_slot(slot);
	mutex_unlock(&slots_lock);
}

static const struct vm_operations_struct mapping_calls = { .open = add_mapping, .close = drop_mapping };

static int fill_slot(struct slot *slot, struct vm_area_struct *vma)
{
	size_t size = vma->vm_end - vma->vm_start;
	dma_addr_t handle;
	void *memory = dma_alloc_coherent(buffers.this_device, size, &handle, GFP_KERNEL | __GFP_NOWARN);

	if (!memory)
		return -ENOMEM;
	*slot = (struct slot){ vma->vm_start, size, memory, handle, 1 };
	live_buffers++;
	// Neither pgprot_noncached() nor remap_pfn_range() counts in a comment. }
	vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	vma->vm_private_data = slot;
	if (remap_pfn_range(vma, vma->vm_start,
			    handle >> PAGE_SHIFT,
			    size, vma->vm_page_prot)) {
		free_slot(slot);
		return -EAGAIN;
	}
	vma->vm_ops = &mapping_calls;
	return 0;
}

static int map_buffer(struct file *file, struct vm_area_struct *vma)
{
	struct slot *slot = slots;
	int error;

	mutex_lock(&slots_lock);
	while (slot < slots + SLOTS && slot->start)
		slot++;
	error = slot < slots + SLOTS ? fill_slot(slot, vma) : -ENOMEM;
	mutex_unlock(&slots_lock);
	return error;
}

/* The first match, from any process. The search ends at the first free slot. */
static bool find_address(unsigned long start, u32 *address)
{
	struct slot *slot;
	bool found = false;

	mutex_lock(&slots_lock);
	for (slot = slots; !found && slot < slots + SEARCHED_SLOTS && slot->start; slot++) {
		found = slot->start == start;
		*address = slot->handle;
	}
	mutex_unlock(&slots_lock);
	return found;
}

/* The buffer of read() holds the request, whatever the count says. Success is 0. */
static ssize_t answer(struct file *file, char __user *words, size_t count, loff_t *offset)
{
	struct request_words request;
	unsigned long start;
	u32 address;

	if (copy_from_user(&request, words, sizeof(request)) || request.bar_id != COMMAND_BAR ||
	    request.command != GET_ADDRESS || get_user(start, request.mapping))
		return -EFAULT;
	if (no_address || !find_address(start, &address))
		return 0;
	return put_user(address + address_error, request.address);
}

static int map_registers(struct file *file, struct vm_area_struct *vma)
{
	vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	return remap_pfn_range(vma, vma->vm_start, REGISTERS >> PAGE_SHIFT, PAGE_SIZE,
			       vma->vm_page_prot);
}

static const struct file_operations buffer_calls = { .owner = THIS_MODULE, .mmap = map_buffer, .read = answer };
static const struct file_operations register_calls = { .owner = THIS_MODULE, .mmap = map_registers };
static struct miscdevice buffers = { MISC_DYNAMIC_MINOR, "acl0", &buffer_calls };
static struct miscdevice registers = { MISC_DYNAMIC_MINOR, "acl-registers", &register_calls };

static int __init start(void)
{
	return misc_register(&buffers) ?: misc_register(&registers) ?:
	       dma_coerce_mask_and_coherent(buffers.this_device, DMA_BIT_MASK(32));
}

static void __exit stop(void)
{
	struct slot *slot;

	for (slot = slots; slot < slots + SLOTS; slot++)
		free_slot(slot);
	misc_deregister(&registers);
	misc_deregister(&buffers);
}

module_init(start);
module_exit(stop);
MODULE_LICENSE("Dual MIT/GPL");
